// The dot product of two vectors. The size is their length.
#include "../problem.h"

const int sizes[3] = {5000, 1000000, 13200000};

double dot(int n, const double *x, const double *y);

static long count_mismatches(int n) {
  double *x = generate_random_doubles(n), *y = generate_random_doubles(n), expected = 0;
  for (int i = 0; i < n; i++) expected += x[i] * y[i];
  double actual;
  MEASURE(actual = dot(n, x, y));
  return actual != expected;
}
