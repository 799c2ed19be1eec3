// Moves arrays needlessly, unless FIXED adds the region that the profile suggests.
#include <omp.h>

enum { COUNT = 1000 };
static double weights[COUNT], values[COUNT], table[COUNT], samples[COUNT];

int main(void) {
  for (int index = 0; index < COUNT; index++) weights[index] = index;
#ifdef FIXED
#pragma omp target data map(to : weights) map(tofrom : values[0 : COUNT])
#endif
  for (int step = 0; step < 5; step++) {
#pragma omp target teams distribute parallel for map(to : weights) map(tofrom : values[0 : COUNT]) // step
    for (int index = 0; index < COUNT; index++) values[index] += weights[index];
  }
#ifndef FIXED
  int factors[4] = {1, 2, 3, 4}, total = 0;
#pragma omp target map(tofrom : table, total) firstprivate(factors) // lookup
  total = table[1] + factors[(int)table[2]];
#pragma omp target data map(alloc : samples)
  for (int step = 0; step < 4; step++) {
    samples[0] = step / 2;
#pragma omp target update to(samples) // update
  }
  void *block = omp_target_alloc(24, 0);
  omp_target_memcpy(block, table, 24, 0, 0, 0, omp_get_initial_device());
#endif
  return values[2] != 10;
}
