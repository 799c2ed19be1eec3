// A library routine with a parallel loop of its own, called for each short vector of a batch.
// The size is the number of vectors.
#include "../problem.h"

// Beyond 409,600 iterations a thread runs a second one, which triggers a bug in LLVM's runtimes.
const int sizes[3] = {5000, 400000, 0};
enum { LENGTH = 4 };

void batch_axpy(int vectors, int length, const double *a, const double *x, double *y);

static long count_mismatches(int vectors) {
  int n = vectors * LENGTH;
  double *a = generate_random_doubles(vectors), *x = generate_random_doubles(n), *y = generate_random_doubles(n),
         *expected = allocate_on_host(n, sizeof *expected);
  for (int i = 0; i < n; i++) expected[i] = y[i] + a[i / LENGTH] * x[i];
  MEASURE(batch_axpy(vectors, LENGTH, a, x, y));
  long mismatch_count = 0;
  for (int i = 0; i < n; i++) mismatch_count += y[i] != expected[i];
  return mismatch_count;
}
