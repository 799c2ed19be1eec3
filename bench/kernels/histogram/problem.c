// The sum of the weights in each of 16 bins: an array reduction. The size is the sample count.
#include "../problem.h"
#include "bins.h"

const int sizes[3] = {5000, 1000000, 0};

void sum_bins(int n, const int *bin, const int *weight, int *sums);

static long count_mismatches(int n) {
  int *bin = allocate_zeroed(n, sizeof *bin), *weight = allocate_zeroed(n, sizeof *weight);
  int expected[BINS] = {0}, actual[BINS];
  for (int i = 0; i < n; i++) {
    bin[i] = generate_random_below(BINS), weight[i] = 1 + generate_random_below(16);
    expected[bin[i]] += weight[i];
  }
  MEASURE(sum_bins(n, bin, weight, actual));
  long mismatch_count = 0;
  for (int i = 0; i < BINS; i++) mismatch_count += actual[i] != expected[i];
  return mismatch_count;
}
