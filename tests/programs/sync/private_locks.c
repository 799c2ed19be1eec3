/// Locks, and atomics that the runtime implements, work on a thread's private variables.
// flags: -latomic -Wno-atomic-alignment
#include <complex.h>

#include "../support/check.h"

#pragma omp begin declare target
__attribute__((noinline)) static void add_under_locks(omp_lock_t *lock, omp_nest_lock_t *nest_lock,
                                                      double complex *sum) {
  omp_set_lock(lock);
  omp_set_nest_lock(nest_lock);
  CHECK_EQ(omp_test_nest_lock(nest_lock), 2);
#pragma omp atomic
  *sum += 1 + 2 * I;
  omp_unset_nest_lock(nest_lock);
  omp_unset_nest_lock(nest_lock);
  omp_unset_lock(lock);
}
#pragma omp end declare target

int main(void) {
  omp_lock_t lock;
  omp_nest_lock_t nest_lock;
  double complex sum;
#pragma omp target parallel num_threads(45) private(lock, nest_lock, sum)
  {
    omp_init_lock(&lock), omp_init_nest_lock(&nest_lock), sum = 0;
    add_under_locks(&lock, &nest_lock, &sum);
    add_under_locks(&lock, &nest_lock, &sum);
    CHECK(sum == 2 + 4 * I && omp_test_lock(&lock));
  }
  return check_summary();
}
