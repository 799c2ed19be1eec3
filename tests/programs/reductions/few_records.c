/// A reduction is exact when the compiler gives it far fewer records than there are teams.
// flags: -fopenmp-cuda-teams-reduction-recs-num=3
// spmdized: 1
#include "../support/check.h"

int main(void) {
  for (int teams = 1; teams < 500; teams += 1 + teams / 3) {
    long sum = 0;
    short low = 30000;
#pragma omp target teams distribute parallel for num_teams(teams) thread_limit(40) \
    reduction(+ : sum) reduction(min : low)
    for (int i = 0; i < 40 * teams; i++) sum += i, low = get_min(low, 25000 - i);
    CHECK_EQ(sum, 20L * teams * (40 * teams - 1));
    CHECK_EQ(low, 25001 - 40 * teams);
    sum = 0;
#pragma omp target teams distribute num_teams(teams) reduction(+ : sum)
    for (int i = 0; i < teams; i++) sum += make_opaque(i);
    CHECK_EQ(sum, teams * (teams - 1) / 2);
  }
  return check_summary();
}
