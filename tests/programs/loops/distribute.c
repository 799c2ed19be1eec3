/// Loops over teams cover their range once, alone or combined, for any grid and trip count.
// spmdized: 3
#include <stdlib.h>

#include "../support/check.h"

static int count_coverage_errors(char *runs, int trip_count) {
  int error_count = 0;
  for (int i = 0; i <= trip_count; i++) error_count += runs[i] != (i < trip_count);
  memset(runs, 0, trip_count + 1);
  return error_count;
}

#define COVERS(type, ...)                                           \
  PRAGMA(omp target teams __VA_ARGS__ map(runs[ : trip_count + 1])) \
  for (type i = 0; i < (type)trip_count; i++) runs[i]++;            \
  CHECK_EQ(count_coverage_errors(runs, trip_count), 0)

static void test_default_geometry(char *runs, int trip_count) {
  COVERS(int, distribute parallel for);
  COVERS(unsigned long, distribute parallel for simd);
  COVERS(long, loop);
  COVERS(int, distribute parallel for num_teams(3) thread_limit(100));
}

static void test_chosen_geometry(char *runs, int trip_count, int teams, int size) {
  COVERS(unsigned, distribute num_teams(teams));
  COVERS(long, distribute simd num_teams(teams) dist_schedule(static));
  COVERS(int, distribute parallel for num_teams(teams) num_threads(size) schedule(static));
  COVERS(long, distribute parallel for num_teams(teams) thread_limit(size) schedule(static, 3));
  COVERS(int, distribute parallel for num_teams(teams) num_threads(size) schedule(guided));
  COVERS(int, distribute parallel for num_teams(teams) dist_schedule(static) if (parallel : size > 7));

#pragma omp target teams distribute parallel for num_teams(teams) thread_limit(size) \
    dist_schedule(static, 10) schedule(static, 2) map(runs[ : trip_count + 1])
  for (int i = 0; i < trip_count; i++) {
    CHECK_EQ(omp_get_team_num(), i / 10 % omp_get_num_teams());
    CHECK_EQ(omp_get_thread_num(), i % 10 / 2 % omp_get_num_threads());
    runs[i]++;
  }
  CHECK_EQ(count_coverage_errors(runs, trip_count), 0);

  // Two loops in one teams region, around a sequential part.
#pragma omp target teams num_teams(teams) thread_limit(size) map(runs[ : trip_count + 1])
  {
    int half = trip_count / 2;
#pragma omp distribute parallel for
    for (int i = 0; i < half; i++) runs[i]++;
#pragma omp distribute dist_schedule(static, 2)
    for (int i = half; i < trip_count; i++) runs[i]++;
  }
  CHECK_EQ(count_coverage_errors(runs, trip_count), 0);
}

static void test_collapsed(char *runs) {
  enum { X = 7, Y = 11, Z = 13 };
#pragma omp target teams distribute parallel for collapse(3) map(runs[ : X * Y * Z])
  for (int x = 0; x < X; x++)
    for (int y = Y - 1; y >= 0; y--)
      for (int z = 0; z < 2 * Z; z += 2) runs[(x * Y + y) * Z + z / 2]++;
  CHECK_EQ(count_coverage_errors(runs, X * Y * Z), 0);
}

int main(void) {
  const int trip_counts[] = {0, 1, 31, 33, 127, 128, 129, 1000}, sizes[] = {1, 7, 45, 128};
  enum { PAST_THE_GRID = 3200 * 128 + 77 };
  char *runs = calloc(PAST_THE_GRID + 1, 1);
  for (int t = 0; t < LENGTH(trip_counts); t++) {
    test_default_geometry(runs, trip_counts[t]);
    for (int s = 0; s < LENGTH(sizes); s++)
      test_chosen_geometry(runs, trip_counts[t], 1 + (3 * s + t) % 7, sizes[s]);
  }
  test_default_geometry(runs, PAST_THE_GRID);
  test_collapsed(runs);
  free(runs);
  return check_summary();
}
