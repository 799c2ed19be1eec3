/// A dot product of 1.5 million elements, with the default grid, is exact.
// spmdized: 1
#include <stdlib.h>

#include "../support/check.h"

int main(void) {
  enum { N = 1500000 };
  double *x = malloc(N * sizeof *x), *y = malloc(N * sizeof *y), serial = 0, dot = 0;
  for (int i = 0; i < N; i++) {
    x[i] = i % 1001, y[i] = 0.5 * (i % 7) - 1;
    serial += x[i] * y[i];
  }
#pragma omp target teams distribute parallel for map(to : x[ : N], y[ : N]) reduction(+ : dot)
  for (int i = 0; i < N; i++) dot += x[i] * y[i];
  CHECK(dot == serial);
  free(x), free(y);
  return check_summary();
}
