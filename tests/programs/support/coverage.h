/// Records which thread ran each iteration of a team's loop, and checks the record afterwards.
#ifndef COVERAGE_H
#define COVERAGE_H

#include "check.h"

enum { MAX_TRIP_COUNT = 304 };
struct coverage {
  short runs[MAX_TRIP_COUNT], owner[MAX_TRIP_COUNT];
};

static inline void record_iteration(struct coverage *coverage, long iteration) {
  coverage->runs[iteration]++;
  coverage->owner[iteration] = omp_get_thread_num();
}

/// Counts the iterations that did not run exactly once, and clears the counts. All threads call it,
/// between barriers; each checks its own subset.
__attribute__((noinline)) static int count_coverage_errors(struct coverage *coverage, int trip_count) {
  int error_count = 0;
  for (int i = omp_get_thread_num(); i < MAX_TRIP_COUNT; i += omp_get_num_threads()) {
    error_count += coverage->runs[i] != (i < trip_count);
    coverage->runs[i] = 0;
  }
  return error_count;
}

/// Counts the iterations that ran on another thread than the first of their chunk.
__attribute__((noinline)) static int count_split_chunks(struct coverage *coverage, int trip_count, int chunk) {
  int error_count = 0;
  for (int i = omp_get_thread_num(); i < trip_count; i += omp_get_num_threads())
    error_count += coverage->owner[i] != coverage->owner[i - i % chunk];
  return error_count;
}

/// Call after a loop's closing barrier.
#define CHECK_COVERED(coverage, trip_count)                   \
  do {                                                        \
    CHECK_EQ(count_coverage_errors(coverage, trip_count), 0); \
    PRAGMA(omp barrier)                                       \
  } while (0)

#endif
