/// A copy that is split between threads and staging buffers moves every byte, in both directions.
#include "../support/check.h"

#include <stdlib.h>

int main(void) {
  // Not a multiple of any buffer's size.
  size_t count = (17 << 20) / sizeof(unsigned) + 3, mismatch_count = 0;
  unsigned *values = malloc(count * sizeof *values);
  for (size_t index = 0; index < count; index++) values[index] = index;
#pragma omp target enter data map(to : values[0 : count])
  memset(values, 0, count * sizeof *values);
#pragma omp target
  for (size_t index = 0; index < count; index += 1 << 16) values[index]++;
#pragma omp target exit data map(from : values[0 : count])
  for (size_t index = 0; index < count; index++) mismatch_count += values[index] != index + (index % (1 << 16) == 0);
  CHECK_EQ(mismatch_count, 0);
  free(values);
  return check_summary();
}
