// The five-point Laplacian in the interior of a square. The size is the length of an edge.
#include "../problem.h"

const int sizes[3] = {70, 1000, 3630};

void laplacian(int n, const double *u, double *out);

static long count_mismatches(int n) {
  double *u = generate_random_doubles(n * n), *out = allocate_zeroed(n * n, sizeof *out);
  MEASURE(laplacian(n, u, out));
  long mismatch_count = 0;
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) {
      const double *cell = u + j * n + i;
      int is_interior = i > 0 && i < n - 1 && j > 0 && j < n - 1;
      mismatch_count += out[j * n + i] != (is_interior ? cell[-1] + cell[1] + cell[-n] + cell[n] - 4 * *cell : 0);
    }
  return mismatch_count;
}
