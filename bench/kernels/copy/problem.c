// One vector copied to another. The size is their length.
#include "../problem.h"

const int sizes[3] = {5000, 1000000, 13200000};

void copy(int n, const double *from, double *to);

static long count_mismatches(int n) {
  double *from = generate_random_doubles(n), *to = allocate_zeroed(n, sizeof *to);
  MEASURE(copy(n, from, to));
  long mismatch_count = 0;
  for (int i = 0; i < n; i++) mismatch_count += to[i] != from[i];
  return mismatch_count;
}
