void laplacian(int n, const double *u, double *out) {
#pragma omp target teams distribute parallel for collapse(2) map(to : u[:n * n]) map(tofrom : out[:n * n])
  for (int j = 1; j < n - 1; j++)
    for (int i = 1; i < n - 1; i++) {
      int index = j * n + i;
      out[index] = u[index - 1] + u[index + 1] + u[index - n] + u[index + n] - 4 * u[index];
    }
}
