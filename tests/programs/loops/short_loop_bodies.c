/// Short loop bodies under the default geometry, with one or several iterations in each thread.
// spmdized: 2
#include <stdlib.h>

#include "../support/check.h"

static void test_short_body(int *cells, int trip_count) {
  long sum = 0;
  int last = -1, top = -1, teams = 0;
#pragma omp target teams distribute parallel for map(cells[ : trip_count]) lastprivate(last) map(last)
  for (int i = 0; i < trip_count; i++) cells[i] += i, last = i;
#pragma omp target teams distribute parallel for map(to : cells[ : trip_count]) reduction(+ : sum) reduction(max : top)
  for (int i = 0; i < trip_count; i++) sum += cells[i], top = top > cells[i] ? top : cells[i];
  CHECK_EQ(last, trip_count - 1);
  CHECK_EQ(top, trip_count - 1);
  CHECK_EQ(sum, (long)trip_count * (trip_count - 1) / 2);

  // A team that got no work still counts.
  int joined = 0;
#pragma omp target teams reduction(+ : joined) map(teams, cells[ : trip_count])
  {
    joined += 1;
    if (omp_get_team_num() == 0) teams = omp_get_num_teams();
#pragma omp distribute parallel for
    for (int i = 0; i < trip_count; i++) cells[i] -= i;
  }
  CHECK_EQ(joined, teams);
  int left = 0;
  for (int i = 0; i < trip_count; i++) left |= cells[i];
  CHECK_EQ(left, 0);
}

int main(void) {
  const int trip_counts[] = {1024 * 32 + 1, 1025 * 128, 2047 * 128 - 5};
  int *cells = calloc(2047 * 128, sizeof *cells);
  for (int k = 0; k < LENGTH(trip_counts); k++) test_short_body(cells, trip_counts[k]);
  free(cells);
  return check_summary();
}
