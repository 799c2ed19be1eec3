/// Dynamic shared memory belongs to the program: the runtime's own state lies elsewhere.
// spmdized: 1
#include "../support/check.h"

enum { WORDS = 2048 };

static void fill_and_reduce(void) {
  int *tile = llvm_omp_target_dynamic_shared_alloc(), team = omp_get_team_num();
  long sum = 0;
#pragma omp parallel num_threads(45) reduction(+ : sum)
  {
    CHECK(tile == llvm_omp_target_dynamic_shared_alloc());
#pragma omp for schedule(dynamic, 5)
    for (int i = 0; i < WORDS; i++) tile[i] = team + i;
#pragma omp for
    for (int i = 0; i < WORDS; i++) sum += tile[WORDS - 1 - i];
  }
  CHECK_EQ(sum, WORDS * team + WORDS * (WORDS - 1) / 2);
  CHECK_EQ((long)tile % 16, 0);
  CHECK_EQ(tile[0], team);
}

int main(void) {
#pragma omp target teams distribute num_teams(3) ompx_dyn_cgroup_mem(WORDS * sizeof(int))
  for (int team = 0; team < 3; team++) fill_and_reduce();

#pragma omp target teams num_teams(3) ompx_dyn_cgroup_mem(64 * sizeof(double))
#pragma omp parallel num_threads(64)
  {
    double *tile = llvm_omp_target_dynamic_shared_alloc();
    int thread_num = omp_get_thread_num();
    tile[thread_num] = thread_num + 0.5 * omp_get_team_num();
#pragma omp barrier
    CHECK(tile[63 - thread_num] == 63 - thread_num + 0.5 * omp_get_team_num());
  }
  return check_summary();
}
