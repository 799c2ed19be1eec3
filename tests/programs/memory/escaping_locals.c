/// Locals that other threads may reach are distinct, aligned and preserved, whichever lanes are
/// active, however deep the calls go and however large the locals are.
// spmdized: 2
#include <stdint.h>

#include "../support/check.h"

struct shared {
  long *published[128];
};

#pragma omp begin declare target
static void *escaped_pointer;
#pragma omp end declare target

/// Stores the address where another thread could read it, so the local cannot be on a thread's stack.
__attribute__((noinline, optnone)) static void escape(void *pointer) {
  __atomic_store_n(&escaped_pointer, pointer, __ATOMIC_RELAXED);
  CHECK_EQ((uintptr_t)pointer % 8, 0);
}

static void test_neighbor_reads_local(struct shared *shared) {
  int thread_num = omp_get_thread_num(), next = (thread_num + 1) % omp_get_num_threads();
  long local = 100 + thread_num;
  shared->published[thread_num] = &local;
#pragma omp barrier
  CHECK_EQ(*shared->published[next], 100 + next);
#pragma omp barrier
}

/// Lanes go to different depths, with frames of different sizes, and so free in different orders.
static long recurse(int depth, long tag) {
  long frame[3] = {tag, depth, ~tag}, below = 0;
  escape(frame);
  if (depth % 3 == 1) {
    long wide[40];
    escape(wide);
    wide[0] = wide[39] = tag;
    below = recurse(depth - 1, tag + 1);
    CHECK(wide[0] == tag && wide[39] == tag);
  } else if (depth > 0) {
    below = recurse(depth - 1, tag + 1);
  }
  CHECK(frame[0] == tag && frame[1] == depth && frame[2] == ~tag);
  return below + 1;
}

static void test_in_team(struct shared *shared) {
  int thread_num = omp_get_thread_num();
  test_neighbor_reads_local(shared);
  for (int round = 0; round < 2; round++)
    if ((thread_num + round) % 4) CHECK_EQ(recurse(thread_num % 7, thread_num * 1000), thread_num % 7 + 1);
}

#include "../support/every_team.h"

#define TEAM_ARRAY(name, length)                                        \
  __attribute__((noinline)) static void name(int tag) {                 \
    int array[length];                                                  \
    PRAGMA(omp parallel for)                                            \
    for (int i = 0; i < length; i++) array[i] = tag + i;                \
    PRAGMA(omp parallel for)                                            \
    for (int i = 0; i < length; i++) CHECK_EQ(array[length - 1 - i], tag + length - 1 - i); \
  }
TEAM_ARRAY(test_small_array, 5)
TEAM_ARRAY(test_medium_array, 600)
TEAM_ARRAY(test_large_array, 20000)

static void test_team_arrays(void) {
#pragma omp target teams distribute num_teams(3)
  for (int team = 0; team < 6; team++) {
    test_small_array(team), test_large_array(team), test_medium_array(team);
  }
#pragma omp target parallel num_threads(40)
  if (omp_get_thread_num() % 5) test_small_array(omp_get_thread_num());
  else test_medium_array(omp_get_thread_num());
}

int main(void) {
  run_in_every_team();
  test_team_arrays();
  return check_summary();
}
