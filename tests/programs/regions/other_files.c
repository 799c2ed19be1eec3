/// Orphaned constructs in another file see their caller's team.
// with: ../support/orphans.c
// spmdized: 2
#include "../support/check.h"
#include "../support/orphans.h"

struct shared {
  int owner[100], singles;
};

static void test_in_team(struct shared *shared) {
  CHECK_EQ(get_orphan_thread_num(), omp_get_thread_num());
  CHECK_EQ(get_orphan_level(), omp_get_level());
  run_orphan_loop(shared->owner, 100);
  for (int i = omp_get_thread_num(); i < 100; i += 9)
    CHECK_EQ(shared->owner[i], 1 + i / 2 % omp_get_num_threads());
  run_orphan_single(&shared->singles);
  CHECK_EQ(shared->singles, 1);
  CHECK_EQ(compute_parallel_sum(20), 190);
}

#include "../support/every_team.h"

int main(void) {
  run_in_every_team();
  long total = 0;
#pragma omp target teams distribute num_teams(3) reduction(+ : total)
  for (int team = 0; team < 3; team++) total += compute_parallel_sum(1000);
  CHECK_EQ(total, 3 * 499500);
  CHECK_EQ(compute_offloaded_sum(1000), 499500);
  return check_summary();
}
