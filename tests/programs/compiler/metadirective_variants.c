/// A kernel gets the teams of the device's variant of a `metadirective`, not of the host's.
// not libomptarget: it launches the teams of the host's variant
// flags: -fopenmp-version=51
#include "../support/check.h"

#define COUNT 640

int main(void) {
  int visits[COUNT] = {0}, team_count = 0;
#pragma omp target map(visits, team_count)
#pragma omp metadirective when(device = {kind(host)} : teams distribute parallel for) default(parallel for)
  for (int index = 0; index < COUNT; index++) {
#pragma omp atomic
    visits[index]++;
    if (index == 0) team_count = omp_get_num_teams();
  }
  CHECK_EQ(team_count, 1);

#pragma omp target map(visits, team_count)
#pragma omp metadirective when(device = {kind(nohost)} : teams distribute parallel for num_teams(3)) default(parallel for)
  for (int index = 0; index < COUNT; index++) {
    visits[index]++;
    if (index == 0) team_count = omp_get_num_teams();
  }
  CHECK_EQ(team_count, 3);
  for (int index = 0; index < COUNT; index++) CHECK_EQ(visits[index], 2);
  return check_summary();
}
