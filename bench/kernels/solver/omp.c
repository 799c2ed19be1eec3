static void relax_once(int n, const double *from, double *to) {
#pragma omp target teams distribute parallel for collapse(2)
  for (int j = 1; j < n - 1; j++)
    for (int i = 1; i < n - 1; i++) {
      int index = j * n + i;
      to[index] = 0.25 * (from[index - 1] + from[index + 1] + from[index - n] + from[index + n]);
    }
}

void relax(int n, int step_pairs, double *u, double *v) {
#pragma omp target data map(tofrom : u[:n * n], v[:n * n])
  for (int pair = 0; pair < step_pairs; pair++) {
    relax_once(n, u, v);
    relax_once(n, v, u);
  }
}
