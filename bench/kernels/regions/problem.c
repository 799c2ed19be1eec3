// Forward substitution with one triangular matrix and many right-hand sides: a short parallel region per column.
// The size is the number of right-hand sides.
#include "../problem.h"

const int sizes[3] = {20, 3500, 0};
enum { ORDER = 40 };

// `lower` is stored by columns. Each row of `b` is replaced by its solution.
void substitute(int systems, int order, const double *lower, double *b);

static long count_mismatches(int systems) {
  double *lower = generate_random_doubles(ORDER * ORDER), *expected = generate_random_doubles(systems * ORDER);
  double *b = allocate_zeroed(systems * ORDER, sizeof *b);
  for (int system = 0; system < systems; system++)
    for (int k = 0; k < ORDER; k++)
      for (int i = k; i < ORDER; i++) b[system * ORDER + i] += lower[k * ORDER + i] * expected[system * ORDER + k];
  MEASURE(substitute(systems, ORDER, lower, b));
  long mismatch_count = 0;
  for (int i = 0; i < systems * ORDER; i++) mismatch_count += b[i] != expected[i];
  return mismatch_count;
}
