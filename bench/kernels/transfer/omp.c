void add_vectors(int n, const double *x, const double *y, double *sum) {
#pragma omp target teams distribute parallel for map(to : x[:n], y[:n]) map(from : sum[:n])
  for (int i = 0; i < n; i++) sum[i] = x[i] + y[i];
}
