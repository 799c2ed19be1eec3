/// Critical sections exclude: named, hinted, nested, and entered by only some of a warp's lanes.
// link step: at -O0 nested constructs would otherwise read their active mask at one instruction
// spmdized: 2
#include "../support/check.h"

struct shared {
  int totals[5];
};

static void test_in_team(struct shared *shared) {
  volatile int *totals = shared->totals;
  int thread_num = omp_get_thread_num(), size = omp_get_num_threads();
#pragma omp critical
  totals[0] = make_opaque(totals[0]) + 1;
#pragma omp critical(hinted) hint(omp_sync_hint_contended)
  totals[1] = make_opaque(totals[1]) + 1;
  if (thread_num % 3 == 0) {
#pragma omp critical(some)
    totals[2] = make_opaque(totals[2]) + 1;
  } else {
#pragma omp critical(some)
    totals[2] = make_opaque(totals[2]) + 100;
  }
  if (thread_num == size - 1 || thread_num == 0) {
#pragma omp critical(outer)
    {
      totals[3]++;
#pragma omp critical(inner)
      totals[4]++;
    }
  }
#pragma omp barrier
  int thirds = (size + 2) / 3;
  CHECK_EQ(totals[0], size);
  CHECK_EQ(totals[1], size);
  CHECK_EQ(totals[2], thirds + 100 * (size - thirds));
  CHECK_EQ(totals[3], get_min(size, 2));
  CHECK_EQ(totals[4], get_min(size, 2));
}

#include "../support/every_team.h"

int main(void) {
  run_in_every_team();
  return check_summary();
}
