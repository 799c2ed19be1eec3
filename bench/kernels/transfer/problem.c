// The sum of two vectors that are not on the device, so that the region copies all three. The size is their length.
#include "../problem.h"

const int sizes[3] = {5000, 1000000, 0};

void add_vectors(int n, const double *x, const double *y, double *sum);

static long count_mismatches(int n) {
  double *x = generate_random_doubles(n), *y = generate_random_doubles(n), *sum = allocate_zeroed(n, sizeof *sum);
  MEASURE_WITH_TRANSFERS(add_vectors(n, x, y, sum));
  long mismatch_count = 0;
  for (int i = 0; i < n; i++) mismatch_count += sum[i] != x[i] + y[i];
  return mismatch_count;
}
