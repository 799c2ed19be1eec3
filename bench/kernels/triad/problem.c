// The STREAM triad. The size is the vectors' length.
#include "../problem.h"

const int sizes[3] = {5000, 1000000, 8800000};

void triad(int n, double scalar, const double *b, const double *c, double *a);

static long count_mismatches(int n) {
  double *b = generate_random_doubles(n), *c = generate_random_doubles(n), *a = allocate_zeroed(n, sizeof *a);
  MEASURE(triad(n, 3, b, c, a));
  long mismatch_count = 0;
  for (int i = 0; i < n; i++) mismatch_count += a[i] != b[i] + 3 * c[i];
  return mismatch_count;
}
