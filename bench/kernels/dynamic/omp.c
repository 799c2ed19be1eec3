void compute_gcds(int n, const int *a, const int *b, int *divisor) {
#pragma omp target teams distribute parallel for schedule(dynamic) map(to : a[:n], b[:n]) map(from : divisor[:n])
  for (int i = 0; i < n; i++) {
    int larger = a[i], smaller = b[i];
    while (smaller) {
      int rest = larger % smaller;
      larger = smaller;
      smaller = rest;
    }
    divisor[i] = larger;
  }
}
