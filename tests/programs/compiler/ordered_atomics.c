/// LLVM's back end drops the ordering of an atomic update, and LLVM 19's cannot lower an ordered
/// read or write. The simulator computes the same values either way: only --check reports the race.
// link step: it adds the fences
// spmdized: 3
#include "../support/check.h"

enum { GRID = 12 };

#define LAST_TEAM_SUMS(order)                                                                   \
  {                                                                                             \
    int part[GRID], arrived = 0, total = 0;                                                     \
    PRAGMA(omp target teams distribute num_teams(GRID) map(alloc : part) map(arrived, total))   \
    for (int team = 0; team < GRID; team++) {                                                   \
      int before;                                                                               \
      part[team] = team + 1;                                                                    \
      PRAGMA(omp atomic capture order)                                                          \
      before = arrived++;                                                                       \
      if (before == GRID - 1)                                                                   \
        for (int k = 0; k < GRID; k++) total += part[k];                                        \
    }                                                                                           \
    CHECK_EQ(total, GRID * (GRID + 1) / 2);                                                     \
  }

static void test_flag_handoff(void) {
  int flag = 0, message = 0;
#pragma omp target parallel num_threads(64) map(flag, message)
  if (omp_get_thread_num() == 0) {
    message = 9;
#pragma omp atomic write release
    flag = 1;
  } else if (omp_get_thread_num() % 32 == 1) {
    for (int observed = 0; !observed;) {
#pragma omp atomic read acquire
      observed = flag;
    }
    CHECK_EQ(message, 9);
  }
}

int main(void) {
  LAST_TEAM_SUMS(acq_rel)
  LAST_TEAM_SUMS(seq_cst)
  test_flag_handoff();
  return check_summary();
}
