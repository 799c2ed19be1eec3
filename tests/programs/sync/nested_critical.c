/// Lanes of a warp are at different depths of nested critical constructs at once.
// link step: at -O0 all constructs would otherwise read their active mask at one instruction
// spmdized: 1
#include "../support/check.h"

int main(void) {
  int outer = 0, inner = 0;
#pragma omp target teams num_teams(2) thread_limit(36) map(outer, inner)
#pragma omp parallel
  {
    for (int round = 0; round < omp_get_thread_num() % 4; round++) {
#pragma omp critical(first)
      {
        outer++;
#pragma omp critical(second)
        inner++;
      }
    }
#pragma omp critical(first)
    outer++;
  }
  CHECK_EQ(inner, 2 * 54);
  CHECK_EQ(outer, inner + 2 * 36);
  return check_summary();
}
