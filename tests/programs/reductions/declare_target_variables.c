/// A construct in a `declare target` function reduces `declare target` variables.
// link step: clang leaves the construct's statements on the variables themselves
#include "../support/check.h"

#pragma omp declare target
int sum = 5, calls, scale = 2;
double largest = -1;

static void reduce_in_orphaned_loop(int count) {
  for (int round = 0; round < 2; round++) {
#pragma omp for reduction(+ : sum, calls) reduction(max : largest)
    for (int index = 0; index < count; index++) {
      sum += index * scale;
      calls++;
      if (index > largest) largest = index;
    }
#pragma omp single
    sum++;
  }
}

static void reduce_in_region(void) {
#pragma omp parallel num_threads(45) reduction(+ : sum)
  sum += 1000;
}
#pragma omp end declare target

int main(void) {
#pragma omp target parallel num_threads(64)
  reduce_in_orphaned_loop(100);
#pragma omp target
  {
    CHECK_EQ(sum, 5 + 2 * (9900 + 1));
    CHECK_EQ(calls, 200);
    CHECK(largest == 99);
    sum = 1;
    reduce_in_region();
    CHECK_EQ(sum, 45001);
  }
  return check_summary();
}
