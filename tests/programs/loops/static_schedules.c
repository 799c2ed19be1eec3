/// Static schedules cover a loop once, and assign its iterations as the specification requires.
// spmdized: 2
#include "../support/coverage.h"

struct shared {
  struct coverage coverage;
  int carried[MAX_TRIP_COUNT];
};

static void test_default_schedule(struct coverage *coverage, int trip_count) {
#pragma omp for
  for (int i = 0; i < trip_count; i++) record_iteration(coverage, i);
  CHECK_COVERED(coverage, trip_count);
}

static void test_one_block_each(struct shared *shared, int trip_count) {
  int local_value = 0, previous = -1;
#pragma omp for schedule(static) nowait
  for (int i = 0; i < trip_count; i++) {
    if (local_value++) CHECK_EQ(i, previous + 1);
    shared->carried[previous = i] = i + trip_count;
  }
  CHECK(local_value <= (trip_count + omp_get_num_threads() - 1) / omp_get_num_threads());
  // Two such loops of one length give each thread the same iterations, so no barrier is needed.
#pragma omp for schedule(static)
  for (int i = 0; i < trip_count; i++) {
    CHECK_EQ(shared->carried[i], i + trip_count);
    record_iteration(&shared->coverage, i);
  }
  CHECK_COVERED(&shared->coverage, trip_count);
}

static void test_round_robin(struct coverage *coverage, int trip_count, int chunk) {
#pragma omp for schedule(static, chunk)
  for (long i = 0; i < trip_count; i++) {
    CHECK_EQ(omp_get_thread_num(), i / chunk % omp_get_num_threads());
    record_iteration(coverage, i);
  }
  CHECK_COVERED(coverage, trip_count);
}

static void test_simd_chunks(struct coverage *coverage, int trip_count) {
#pragma omp for simd schedule(simd : static, 4)
  for (unsigned i = 0; i < (unsigned)trip_count; i++) coverage->runs[i]++;
  CHECK_COVERED(coverage, trip_count);
}

static void test_other_loop_forms(struct coverage *coverage, int trip_count) {
#pragma omp for schedule(monotonic : static, 2)
  for (int i = 3 * trip_count - 10; i > -10; i -= 3) record_iteration(coverage, (i + 9) / 3);
  CHECK_COVERED(coverage, trip_count);
#pragma omp for collapse(2) order(concurrent)
  for (int row = 0; row < trip_count / 3; row++)
    for (int column = 0; column < 3; column++) coverage->runs[3 * row + column]++;
  CHECK_COVERED(coverage, trip_count / 3 * 3);
#pragma omp for
  for (short *run = coverage->runs; run != coverage->runs + trip_count; run++) ++*run;
  CHECK_COVERED(coverage, trip_count);
}

static void test_in_team(struct shared *shared) {
  int size = omp_get_num_threads();
  const int trip_counts[] = {0, 1, size - 1, size, size + 1, 301};
  for (int k = 0; k < LENGTH(trip_counts); k++) {
    int trip_count = trip_counts[k];
    test_default_schedule(&shared->coverage, trip_count);
    test_one_block_each(shared, trip_count);
    test_round_robin(&shared->coverage, trip_count, k % 2 ? 5 : 1);
    test_round_robin(&shared->coverage, trip_count, 200);
    test_simd_chunks(&shared->coverage, trip_count);
    test_other_loop_forms(&shared->coverage, trip_count);
  }
}

#include "../support/every_team.h"

int main(void) {
  run_in_every_team();
  return check_summary();
}
