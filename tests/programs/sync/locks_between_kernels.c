/// Thread 0 of one kernel does not own the nestable lock that thread 0 of another has set.
// spmdized: 1
#include "../support/check.h"

#pragma omp begin declare target
omp_nest_lock_t lock;
#pragma omp end declare target

int main(void) {
#pragma omp target
  {
    omp_init_nest_lock(&lock);
    omp_set_nest_lock(&lock);
  }
#pragma omp target
  CHECK_EQ(omp_test_nest_lock(&lock), 0);
  return check_summary();
}
