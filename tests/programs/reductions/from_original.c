/// An initializer may read the original variable, which the reduction then updates.
// spmdized: 1
#include "../support/check.h"

#pragma omp declare reduction(highest : long : omp_out = omp_in > omp_out ? omp_in : omp_out) \
    initializer(omp_priv = omp_orig)

int main(void) {
  const int sizes[] = {2, 7, 32, 45};
  for (int k = 0; k < LENGTH(sizes); k++) {
    long top = 3;
#pragma omp target parallel num_threads(sizes[k]) reduction(highest : top)
    if (omp_get_thread_num() > top) top = omp_get_thread_num();
    CHECK_EQ(top, sizes[k] > 4 ? sizes[k] - 1 : 3);
  }

  // The second team has no iteration, and so starts no region.
  long top = 3;
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(64) reduction(highest : top)
  for (int i = 0; i < 10; i++)
    if (i > top) top = i;
  CHECK_EQ(top, 9);
  return check_summary();
}
