/// Combined loops whose instruction and register counts the tests pin. Each has 2^16 iterations.
#include <stdlib.h>

__attribute__((noinline)) void triad(double *a, double *b, double *c, int n) {
#pragma omp target teams distribute parallel for simd
  for (int i = 0; i < n; i++) a[i] = b[i] + 3 * c[i];
}

__attribute__((noinline)) void five_point(double *a, double *b, int n, int m) {
#pragma omp target teams distribute parallel for collapse(2) thread_limit(256)
  for (int j = 1; j < m - 1; j++)
    for (int i = 1; i < n - 1; i++)
      a[j * n + i] = 0.25 * (b[j * n + i - 1] + b[j * n + i + 1] + b[(j - 1) * n + i] + b[(j + 1) * n + i]);
}

__attribute__((noinline)) void seven_point(double *a, double *b, int n, int m, int l, int block_size) {
#pragma omp target teams distribute parallel for collapse(3) num_threads(block_size)
  for (int k = 1; k < l - 1; k++)
    for (int j = 1; j < m - 1; j++)
      for (int i = 1; i < n - 1; i++) {
        int c = (k * m + j) * n + i;
        a[c] = b[c] + b[c - 1] + b[c + 1] + b[c - n] + b[c + n] + b[c - n * m] + b[c + n * m];
      }
}

__attribute__((noinline)) void transpose(double *a, double *b, size_t n, size_t m) {
#pragma omp target teams loop collapse(2)
  for (size_t j = 0; j < m; j++)
    for (size_t i = 0; i < n; i++) a[j * n + i] = b[i * m + j];
}

int main(void) {
  int count = 1 << 17;
  double *a = calloc(count, sizeof *a), *b = calloc(count, sizeof *b), *c = calloc(count, sizeof *c);
#pragma omp target data map(a[ : count], b[ : count], c[ : count])
  {
    triad(a, b, c, 1 << 16);
    five_point(a, b, 258, 258);
    seven_point(a, b, 66, 34, 34, 256);
    transpose(a, b, 256, 256);
  }
}
