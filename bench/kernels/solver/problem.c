// Jacobi iterations on a square, a launch for each. The size is the length of an edge.
#include "../problem.h"

const int sizes[3] = {32, 256, 0};
enum { STEP_PAIRS = 25 };

// Each pair of steps goes from `u` to `v` and back.
void relax(int n, int step_pairs, double *u, double *v);

static void relax_on_host(int n, const double *from, double *to) {
  for (int j = 1; j < n - 1; j++)
    for (int i = j * n + 1; i < j * n + n - 1; i++) to[i] = 0.25 * (from[i - 1] + from[i + 1] + from[i - n] + from[i + n]);
}

static long count_mismatches(int n) {
  double *u = generate_random_doubles(n * n), *v = allocate_zeroed(n * n, sizeof *v);
  double *expected = allocate_on_host(n * n, sizeof *u), *scratch = allocate_on_host(n * n, sizeof *u);
  memcpy(expected, u, n * n * sizeof *u);
  for (int pair = 0; pair < STEP_PAIRS; pair++) relax_on_host(n, expected, scratch), relax_on_host(n, scratch, expected);
  MEASURE(relax(n, STEP_PAIRS, u, v));
  long mismatch_count = 0;
  for (int i = 0; i < n * n; i++) mismatch_count += differs(u[i], expected[i]);
  return mismatch_count;
}
