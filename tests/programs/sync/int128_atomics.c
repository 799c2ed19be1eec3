/// Atomic instructions on 128-bit integers exclude each other and the library calls, on every
/// architecture and on a thread's stack.
// link step: it puts 128-bit atomic instructions under a lock
// flags: -latomic -Wno-atomic-alignment
#include "../support/check.h"

enum { COUNT = 90 };

#pragma omp begin declare target
static const __int128 ONES = ((__int128)1 << 64) + 1;

/// Keeps the two halves of `values[0]` and of `values[1]` equal.
__attribute__((noinline)) static void update(__int128 *values, int index) {
  __atomic_fetch_add(&values[0], 3 * ONES, __ATOMIC_RELAXED);
  __int128 seen = __atomic_load_n(&values[0], __ATOMIC_ACQUIRE);
  CHECK_EQ(seen >> 64, seen);
  while (!__atomic_compare_exchange_n(&values[0], &seen, seen + ONES, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {}
#pragma omp atomic
  values[0] -= 2 * ONES;

  __atomic_store_n(&values[1], index * ONES, __ATOMIC_RELEASE);
  seen = __atomic_exchange_n(&values[1], ONES, __ATOMIC_SEQ_CST);
  CHECK_EQ(seen >> 64, seen);
  __atomic_fetch_max(&values[2], index * ONES, __ATOMIC_RELAXED);
  __atomic_fetch_or(&values[3], (__int128)1 << index, __ATOMIC_RELAXED);
}
#pragma omp end declare target

int main(void) {
  __int128 values[4] = {0, 0, -1, 0};
#pragma omp target teams distribute parallel for num_teams(2) num_threads(45) map(values)
  for (int i = 0; i < COUNT; i++) {
    __int128 private_values[4] = {0};
    update(private_values, i);
    CHECK(private_values[0] == 2 * ONES && private_values[2] == i * ONES);
    update(values, i);
  }
  CHECK(values[0] == 2 * COUNT * ONES && values[1] == ONES);
  CHECK(values[2] == (COUNT - 1) * ONES && values[3] == ((__int128)1 << COUNT) - 1);
  return check_summary();
}
