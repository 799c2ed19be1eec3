/// An atomic access through a pointer works on a thread's private variable and on a shared one.
// link step: PTX defines no atomics on a thread's stack
#include "../support/check.h"

#pragma omp begin declare target
__attribute__((noinline)) static int update_atomically(int *counter, double *total, int amount) {
  int before, expected;
#pragma omp atomic capture
  before = (*counter)++;
#pragma omp atomic
  *total += amount;
  expected = __atomic_load_n(counter + 1, __ATOMIC_ACQUIRE);
  while (!__atomic_compare_exchange_n(counter + 1, &expected, expected + 2, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {}
  __atomic_store_n(counter + 2, 7, __ATOMIC_RELEASE);
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  return before;
}
#pragma omp end declare target

int main(void) {
  int private_counters[3] = {0}, shared_counters[3] = {0};
  double private_total = 0, shared_total = 0;
#pragma omp target teams distribute parallel for reduction(+ : private_counters, private_total) map(shared_total)
  for (int i = 0; i < 64; i++) {
    int before = private_counters[0];
    CHECK_EQ(update_atomically(private_counters, &private_total, i), before);
    CHECK_EQ(private_counters[2], 7);
    update_atomically(shared_counters, &shared_total, i);
  }
  CHECK(private_counters[0] == 64 && private_counters[1] == 128 && private_total == 2016);
  CHECK(shared_counters[0] == 64 && shared_counters[1] == 128 && shared_total == 2016);
  CHECK_EQ(shared_counters[2], 7);
  return check_summary();
}
