/// Barriers, masked, single, sections and flush order and distribute work in every kind of team.
// spmdized: 2
#include "../support/check.h"

struct shared {
  int ring[128], masked[4], singles[8], sections[5], relayed_value, token_flag, last;
};

__attribute__((noinline)) static void rotate_ring(int *ring, int round) {
  int thread_num = omp_get_thread_num(), size = omp_get_num_threads(), next = (thread_num + 1) % size;
  ring[thread_num] = round * 1000 + thread_num;
#pragma omp barrier
  CHECK_EQ(ring[next], round * 1000 + next);
  CHECK_EQ(ring[size - 1 - thread_num], round * 1000 + size - 1 - thread_num);
#pragma omp barrier
}

static void test_barriers_after_uneven_work(struct shared *shared) {
  for (int round = 0; round < 5; round++) {
    for (int pause = (omp_get_thread_num() * 7 + round) % 5; pause > 0; pause--) make_opaque(pause);
    rotate_ring(shared->ring, round);
  }
}

static void test_masked_threads(struct shared *shared) {
  int thread_num = omp_get_thread_num(), size = omp_get_num_threads();
#pragma omp master
  shared->masked[0] += thread_num + 1;
#pragma omp masked
  shared->masked[1] += thread_num + 1;
#pragma omp masked filter(size - 1)
  shared->masked[2] += thread_num + 1;
#pragma omp masked filter(size)
  shared->masked[3] += thread_num + 1;
#pragma omp barrier
  CHECK_EQ(shared->masked[0], 1);
  CHECK_EQ(shared->masked[1], 1);
  CHECK_EQ(shared->masked[2], size);
  CHECK_EQ(shared->masked[3], 0);
}

static void test_singles_run_once(struct shared *shared) {
  for (int k = 0; k < 4; k++) {
#pragma omp single
    shared->singles[k]++;
    CHECK_EQ(shared->singles[k], 1);
  }
  for (int k = 4; k < 8; k++) {
#pragma omp single nowait
    shared->singles[k]++;
  }
#pragma omp barrier
  for (int k = 4; k < 8; k++) CHECK_EQ(shared->singles[k], 1);
}

static void test_sections_run_once(int *runs, int *result) {
  int last = 0;
#pragma omp sections nowait
  {
#pragma omp section
    runs[0]++;
#pragma omp section
    runs[1]++;
  }
#pragma omp sections
  {
#pragma omp section
    runs[2]++;
#pragma omp section
    runs[3]++;
#pragma omp section
    runs[4]++, *result = last + 9;
  }
  for (int k = 0; k < 5; k++) CHECK_EQ(runs[k], 1);
  CHECK_EQ(*result, 9);
}

/// The last thread waits for the first, which may be a lane of its own warp.
static void test_flush_publishes(struct shared *shared) {
  int thread_num = omp_get_thread_num(), observed = 0;
  if (thread_num == 0) {
    shared->relayed_value = 77;
#pragma omp flush
#pragma omp atomic write
    shared->token_flag = 1;
  }
  if (thread_num == omp_get_num_threads() - 1) {
    while (!observed) {
#pragma omp atomic read
      observed = shared->token_flag;
    }
#pragma omp flush
    CHECK_EQ(shared->relayed_value, 77);
  }
}

static void test_in_team(struct shared *shared) {
  test_barriers_after_uneven_work(shared);
  test_masked_threads(shared);
  test_singles_run_once(shared);
  test_sections_run_once(shared->sections, &shared->last);
  test_flush_publishes(shared);
}

#include "../support/every_team.h"

int main(void) {
  run_in_every_team();
  return check_summary();
}
