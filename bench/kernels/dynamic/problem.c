// Euclid's algorithm on many pairs, so that iterations differ in length. The size is the pair count.
#include "../problem.h"

const int sizes[3] = {5000, 400000, 0};

void compute_gcds(int n, const int *a, const int *b, int *divisor);

static long count_mismatches(int n) {
  int *a = allocate_zeroed(n, sizeof *a), *b = allocate_zeroed(n, sizeof *b);
  int *divisor = allocate_zeroed(n, sizeof *divisor), *expected = allocate_on_host(n, sizeof *expected);
  for (int i = 0; i < n; i++) {
    // Steps of Euclid's algorithm taken backwards from a known answer.
    a[i] = expected[i] = 1 + generate_random_below(50);
    for (int steps = 1 + generate_random_below(10); steps; steps--) {
      int larger = a[i] * (1 + generate_random_below(3)) + b[i];
      b[i] = a[i], a[i] = larger;
    }
  }
  MEASURE(compute_gcds(n, a, b, divisor));
  long mismatch_count = 0;
  for (int i = 0; i < n; i++) mismatch_count += divisor[i] != expected[i];
  return mismatch_count;
}
