// Five statistics of a series of samples, from one to eight bytes wide, in one pass. The size is the sample count.
#include "../problem.h"
#include "summary.h"

const int sizes[3] = {5000, 1500000, 0};

void summarise(int n, const float *value, const short *level, const unsigned char *flag, struct summary *out);

static long count_mismatches(int n) {
  float *value = allocate_zeroed(n, sizeof *value);
  short *level = allocate_zeroed(n, sizeof *level);
  unsigned char *flag = allocate_zeroed(n, sizeof *flag);
  struct summary expected = {0}, actual = {0};
  for (int i = 0; i < n; i++) value[i] = generate_random_below(2000) - 900, level[i] = generate_random_below(30000);
  // Each extreme and each flag occurs once, so that a lost contribution shows.
  value[generate_random_below(n)] = expected.peak = 5000;
  level[generate_random_below(n)] = expected.lowest_level = -7;
  for (int bit = 0; bit < 7; bit++) flag[generate_random_below(n)] |= 1 << bit;
  for (int i = 0; i < n; i++) expected.sum += value[i], expected.positive += value[i] > 0, expected.flags |= flag[i];
  MEASURE(summarise(n, value, level, flag, &actual));
  return (actual.sum != expected.sum) + (actual.peak != expected.peak) + (actual.positive != expected.positive) +
         (actual.lowest_level != expected.lowest_level) + (actual.flags != expected.flags);
}
