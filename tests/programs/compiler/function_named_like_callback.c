/// The sequential part of an SPMDized kernel is guarded although the name of its function resembles
/// that of a reduction callback. --check reports the race of an unguarded memset.
// spmdized: 2
#include "../support/check.h"

static void test_omp_reduction_sum(int count) {
  int values[128];
#pragma omp target teams num_teams(1) map(from : values)
  {
    memset(values, 0, count * sizeof *values);
#pragma omp parallel for
    for (int i = 0; i < count; i++) values[i] += i;
  }
  for (int i = 0; i < count; i++) CHECK_EQ(values[i], i);
}

int main(void) {
  test_omp_reduction_sum(make_opaque(128));
  return check_summary();
}
