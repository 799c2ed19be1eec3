/// Blocks stay disjoint when threads allocate them concurrently and other teams free them, and the
/// allocator falls back to the heap once its arena is used up.
#include "../support/check.h"

enum { TEAMS = 40, THREADS = 200, BLOCKS = TEAMS * THREADS };

static void test_reuse(void) {
  static int *blocks[BLOCKS];
#pragma omp target data map(to : blocks)
  for (int round = 0; round < 4; round++) {
#pragma omp target teams distribute parallel for num_teams(TEAMS) thread_limit(THREADS)
    for (int i = 0; i < BLOCKS; i++) {
      // Each round gives a slot to a different thread.
      const int slot = (i + 777 * round) % BLOCKS, last = slot % 50;
      int *old = blocks[slot], *new = omp_alloc((last + 1) * sizeof *new, omp_default_mem_alloc);
      new[0] = new[last] = slot + round;
      CHECK(round == 0 || (old[0] == slot + round - 1 && old[last] == slot + round - 1));
      omp_free(old, omp_default_mem_alloc);
      blocks[slot] = new;
    }
  }
}

static void test_exhaustion(void) {
  // 32 MiB hold 256 blocks of this size's class.
  enum { BYTES = 70000, COUNT = 280 };
#pragma omp target
  for (int round = 0; round < 2; round++) {
    char *blocks[COUNT];
    for (int i = 0; i < COUNT; i++) {
      blocks[i] = omp_alloc(BYTES, omp_default_mem_alloc);
      blocks[i][0] = blocks[i][BYTES - 1] = i % 100;
    }
    for (int i = 0; i < COUNT; i++) {
      CHECK(blocks[i][0] == i % 100 && blocks[i][BYTES - 1] == i % 100);
      omp_free(blocks[i], omp_default_mem_alloc);
    }
  }
}

int main(void) {
  test_reuse();
  test_exhaustion();
  return check_summary();
}
