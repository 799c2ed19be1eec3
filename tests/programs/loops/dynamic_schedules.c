/// Dynamic, guided, runtime and auto schedules cover a loop once, in whole chunks, also when
/// `nowait` lets threads be in different loops.
// spmdized: 2
#include "../support/coverage.h"

enum { LOOPS_IN_FLIGHT = 12, SHORT_TRIPS = 25 };
struct shared {
  struct coverage coverage;
};

static void test_dynamic_chunks(struct coverage *coverage, int trip_count, int chunk) {
#pragma omp for schedule(dynamic, chunk)
  for (int i = 0; i < trip_count; i++) record_iteration(coverage, i);
  CHECK_EQ(count_split_chunks(coverage, trip_count, chunk), 0);
  CHECK_COVERED(coverage, trip_count);
}

static void test_monotonic_order(struct coverage *coverage, int trip_count) {
  long previous = -1;
#pragma omp for schedule(monotonic : dynamic)
  for (long i = 0; i < trip_count; i++) {
    CHECK(i > previous);
    record_iteration(coverage, previous = i);
  }
  CHECK_COVERED(coverage, trip_count);
}

/// Only the last chunk may be shorter than the minimum.
static void test_guided_minimum(struct coverage *coverage, int trip_count) {
#pragma omp for schedule(guided, 6)
  for (unsigned i = 0; i < (unsigned)trip_count; i++) record_iteration(coverage, i);
  int too_short = 0;
#pragma omp masked
  for (int i = 1, start = 0; i < trip_count; i++)
    if (coverage->owner[i] != coverage->owner[i - 1]) too_short += i - start < 6, start = i;
  CHECK_EQ(too_short, 0);
  CHECK_COVERED(coverage, trip_count);
}

static void test_chosen_at_run_time(struct coverage *coverage, int trip_count, omp_sched_t kind, int chunk) {
  omp_set_schedule(kind, chunk);
#pragma omp for schedule(runtime)
  for (unsigned long i = 0; i < (unsigned long)trip_count; i++) {
    if (kind == omp_sched_static && chunk > 0)
      CHECK_EQ(omp_get_thread_num(), i / chunk % omp_get_num_threads());
    record_iteration(coverage, i);
  }
  if (kind == omp_sched_dynamic && chunk > 0) CHECK_EQ(count_split_chunks(coverage, trip_count, chunk), 0);
  CHECK_COVERED(coverage, trip_count);
}

static void test_automatic(struct coverage *coverage, int trip_count) {
#pragma omp for schedule(auto)
  for (int i = trip_count; i > 0; i--) record_iteration(coverage, i - 1);
  CHECK_COVERED(coverage, trip_count);
}

/// One thread is delayed while the others run many loops ahead.
static void test_loops_in_flight(struct coverage *coverage) {
  for (int loop = 0; loop < LOOPS_IN_FLIGHT; loop++) {
    if (omp_get_thread_num() == 1 && loop == 0)
      for (int pause = 0; pause < 200; pause++) make_opaque(pause);
#pragma omp for schedule(monotonic : dynamic, 2) nowait
    for (int i = 0; i < SHORT_TRIPS; i++) record_iteration(coverage, loop * SHORT_TRIPS + i);
  }
#pragma omp barrier
  CHECK_COVERED(coverage, LOOPS_IN_FLIGHT * SHORT_TRIPS);
}

static void test_in_team(struct shared *shared) {
  struct coverage *coverage = &shared->coverage;
  const int trip_counts[] = {0, 1, omp_get_num_threads() + 1, 301};
  for (int k = 0; k < LENGTH(trip_counts); k++) {
    int trip_count = trip_counts[k];
    test_dynamic_chunks(coverage, trip_count, k % 2 ? 7 : 1);
    test_dynamic_chunks(coverage, trip_count, 1000);
    test_monotonic_order(coverage, trip_count);
    test_guided_minimum(coverage, trip_count);
    test_automatic(coverage, trip_count);
    for (int kind = omp_sched_static; kind <= omp_sched_auto; kind++)
      test_chosen_at_run_time(coverage, trip_count, (omp_sched_t)kind, k % 2 * 3);
  }
  test_chosen_at_run_time(coverage, 301, omp_sched_static, 0);
  test_chosen_at_run_time(coverage, 301, (omp_sched_t)(omp_sched_dynamic | omp_sched_monotonic), -1);
  test_loops_in_flight(coverage);
}

#include "../support/every_team.h"

/// A loop in a serialized region must not lose the enclosing loop's dispatch state.
static void test_loop_within_loop(void) {
  int runs[50][9] = {{0}};
#pragma omp target parallel for num_threads(45) schedule(monotonic : dynamic, 2) map(runs)
  for (int row = 0; row < 50; row++) {
#pragma omp parallel for schedule(guided)
    for (int column = 0; column < 9; column++) runs[row][column]++;
  }
  for (int i = 0; i < 50 * 9; i++) CHECK_EQ(runs[i / 9][i % 9], 1);
}

int main(void) {
  run_in_every_team();
  test_loop_within_loop();
  return check_summary();
}
