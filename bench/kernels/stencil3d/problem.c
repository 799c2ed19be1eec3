// The seven-point Laplacian in the interior of a cube. The size is the length of an edge.
#include "../problem.h"

const int sizes[3] = {20, 100, 236};

void laplacian(int n, const double *u, double *out);

static long count_mismatches(int n) {
  double *u = generate_random_doubles(n * n * n), *out = allocate_zeroed(n * n * n, sizeof *out);
  MEASURE(laplacian(n, u, out));
  long mismatch_count = 0;
  for (int index = 0; index < n * n * n; index++) {
    double expected = 0;
    for (int stride = 1; stride <= n * n; stride *= n) {
      int position = index / stride % n;
      if (position == 0 || position == n - 1) {
        expected = 0;
        break;
      }
      expected += u[index - stride] - 2 * u[index] + u[index + stride];
    }
    mismatch_count += out[index] != expected;
  }
  return mismatch_count;
}
