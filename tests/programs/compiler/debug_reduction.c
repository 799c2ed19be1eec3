/// With -O0 -g, clang leaves a team's copy of a reduction variable on the main thread's stack.
// flags: -O0 -g
// link step: it globalizes the copy
#include "../support/check.h"

int main(void) {
  long sum = 0;
#pragma omp target teams distribute num_teams(2) reduction(+ : sum)
  for (int team = 0; team < 2; team++) {
    prevent_spmdization();
#pragma omp parallel num_threads(64) reduction(+ : sum)
    sum += 1 + team;
  }
  CHECK_EQ(sum, 192);
  return check_summary();
}
