/// The thread that runs a loop's last iteration, and no other, writes its lastprivate variables.
// spmdized: 3
#include "../support/check.h"

#define LAST_OF(...)                                           \
  {                                                            \
    int last = -1;                                             \
    PRAGMA(omp target __VA_ARGS__ lastprivate(last) map(last)) \
    for (int i = 0; i < trip_count; i++) last = 3 * i;         \
    CHECK_EQ(last, 3 * (trip_count - 1));                      \
  }

static void test_loops(int trip_count, int size, int teams) {
  LAST_OF(parallel for num_threads(size))
  LAST_OF(parallel for num_threads(size) schedule(static))
  LAST_OF(parallel for num_threads(size) schedule(static, 4))
  LAST_OF(parallel for simd num_threads(size) schedule(simd : static, 4))
  LAST_OF(parallel for num_threads(size) schedule(dynamic, 3))
  LAST_OF(parallel for num_threads(size) schedule(guided))
  LAST_OF(teams distribute num_teams(teams))
  LAST_OF(teams distribute num_teams(teams) dist_schedule(static, 3))
  LAST_OF(teams distribute simd num_teams(teams))
  LAST_OF(teams distribute parallel for num_teams(teams) thread_limit(size))
  LAST_OF(teams distribute parallel for num_teams(teams) dist_schedule(static, 9) schedule(dynamic))
}

static void test_sections_and_linear(int size) {
  int last = -1, linear = 5, cells[40] = {0};
#pragma omp target parallel num_threads(size) map(last, linear, cells)
  {
#pragma omp sections lastprivate(last)
    {
#pragma omp section
      last = 1;
#pragma omp section
      last = 2;
#pragma omp section
      last = 3;
    }
#pragma omp for linear(linear : 2) schedule(static, 3)
    for (int i = 0; i < 40; i++) cells[i] = linear, linear += 2;
  }
  CHECK_EQ(last, 3);
  CHECK_EQ(linear, 85);
  for (int i = 0; i < 40; i++) CHECK_EQ(cells[i], 5 + 2 * i);
}

int main(void) {
  const int sizes[] = {1, 2, 7, 45, 64}, trip_counts[] = {1, 2, 44, 45, 46, 180, 301};
  for (int s = 0; s < LENGTH(sizes); s++) {
    for (int t = 0; t < LENGTH(trip_counts); t++) test_loops(trip_counts[t], sizes[s], 1 + (s + t) % 6);
    test_sections_and_linear(sizes[s]);
  }
  return check_summary();
}
