void laplacian(int n, const double *u, double *out) {
#pragma omp target teams distribute parallel for collapse(3) map(to : u[:n * n * n]) map(tofrom : out[:n * n * n])
  for (int k = 1; k < n - 1; k++)
    for (int j = 1; j < n - 1; j++)
      for (int i = 1; i < n - 1; i++) {
        int index = (k * n + j) * n + i;
        out[index] = u[index - 1] + u[index + 1] + u[index - n] + u[index + n] + u[index - n * n] + u[index + n * n] -
                     6 * u[index];
      }
}
