/// A combined loop with a reduction assigns its `lastprivate` variables, and runs each iteration once
/// with more teams than the reduction has records.
// link step: each thread of an SPMD kernel has its own copy of a team's variable
#include "../support/check.h"

#define TEST_LOOP(type, trip_count, team_count) \
  do { \
    long sum = 5, last = -1; \
    type end = make_opaque(trip_count); \
    int teams = team_count; \
    PRAGMA(omp target teams distribute parallel for num_teams(teams) thread_limit(32) map(last) lastprivate(last) reduction(+ : sum)) \
    for (type i = 0; i < end; i++) sum += i, last = 3 * i; \
    CHECK_EQ(sum, 5 + trip_count * (trip_count - 1L) / 2); \
    CHECK_EQ(last, 3 * (trip_count - 1)); \
  } while (0)

int main(void) {
  TEST_LOOP(int, 1000, 3);
  TEST_LOOP(unsigned, 1, 2);
  TEST_LOOP(long, 97, 7);
  TEST_LOOP(unsigned long, 36000, 1100);
  return check_summary();
}
