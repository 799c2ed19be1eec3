/// A pointer that a kernel loads from mapped memory may point to shared memory or to a thread's
/// stack, if the same kernel has stored it there.
#include "../support/check.h"

enum { THREADS = 64 };
static int *slots[THREADS], results[THREADS];

#pragma omp begin declare target
__attribute__((noinline)) static void publish(int **slot, int *address) { *slot = address; }
#pragma omp end declare target

static void expect_results(int factor) {
  for (int i = 0; i < THREADS; i++) CHECK_EQ(results[i], factor * i);
}

int main(void) {
  int zero = make_opaque(0);
#pragma omp target teams num_teams(1) thread_limit(THREADS) map(slots, results)
  {
    int tile[THREADS];
#pragma omp parallel for
    for (int i = 0; i < THREADS; i++) tile[i] = 2 * i, slots[THREADS - 1 - i] = &tile[i];
#pragma omp parallel for
    for (int i = 0; i < THREADS; i++) results[i] = *slots[THREADS - 1 - i + zero];
  }
  expect_results(2);

#pragma omp target teams distribute parallel for map(slots, results)
  for (int i = 0; i < THREADS; i++) {
    int own[2] = {3 * i, 0};
    publish(&slots[i], own);
    results[i] = slots[i + zero][zero];
  }
  expect_results(3);
  return check_summary();
}
