/// The ompx routines, in bare kernels, which never enter the runtime, and in ordinary ones.
// link step: at -O0 a bare kernel uses the data-sharing stack, which only the link step initializes
// spmdized: 1
#include <ompx.h>

#include "../support/check.h"

#if __clang_major__ > 19
static void test_three_dimensions() {
  int runs[2 * 3 * 2][4 * 5 * 2] = {};
#pragma omp target teams ompx_bare num_teams(2, 3, 2) thread_limit(4, 5, 2) map(runs)
  {
    CHECK(ompx::grid_dim_x() == 2 && ompx::grid_dim_y() == 3 && ompx::grid_dim_z() == 2);
    CHECK(ompx::block_dim_x() == 4 && ompx::block_dim_y() == 5 && ompx::block_dim_z() == 2);
    int block = (ompx::block_id_z() * 3 + ompx::block_id_y()) * 2 + ompx::block_id_x();
    runs[block][(ompx::thread_id_z() * 5 + ompx::thread_id_y()) * 4 + ompx::thread_id_x()]++;
  }
  for (auto &block : runs)
    for (int run : block) CHECK_EQ(run, 1);
}
#else
static void test_three_dimensions() {}
#endif

static void test_warp_exchanges(int thread) {
  const uint64_t all = 0xffffffff;
  int lane = thread % 32;
  CHECK_EQ(ompx_ballot_sync(all, lane % 4 == 1), 0x22222222);
  CHECK_EQ(ompx_shfl_down_sync_i(all, thread, 3, 32), lane < 29 ? thread + 3 : thread);
  CHECK_EQ(ompx_shfl_down_sync_l(all, (long)thread << 33, 1, 8), (long)(thread + (lane % 8 < 7)) << 33);
  CHECK(ompx_shfl_down_sync_f(all, lane + 0.5f, 16, 32) == lane % 16 + 16.5f);
  CHECK(ompx_shfl_down_sync_d(all, lane / 3.0, 0, 32) == lane / 3.0);
  if (lane < 8) CHECK_EQ(ompx_ballot_sync(0xff, lane & 1), 0xaa);
}

static void test_block_exchange(int *ring, int thread, int threads) {
  int next = (thread + 1) % threads;
  ring[thread] = thread;
  ompx_sync_block_acq_rel();
  CHECK_EQ(ring[next], next);
  ompx_sync_block(ompx_seq_cst);
  if (thread % 2) {
    ring[thread] = -thread;
    ompx_sync_block_divergent(ompx_acq_rel);
  } else {
    ring[thread] = 1000;
    ompx_sync_block_divergent(ompx_acq_rel);
  }
  CHECK_EQ(ring[next], next % 2 ? -next : 1000);
}

int main() {
  int rings[3][96];
#pragma omp target teams ompx_bare num_teams(3) thread_limit(96) map(alloc : rings)
  {
    CHECK(ompx_grid_dim_x() == 3 && ompx_block_dim_x() == 96 && ompx_block_dim_y() == 1);
    test_warp_exchanges(ompx_thread_id_x());
    test_block_exchange(rings[ompx_block_id_x()], ompx_thread_id_x(), 96);
  }
#pragma omp target teams ompx_bare num_teams(2) thread_limit(45) ompx_dyn_cgroup_mem(45 * sizeof(int))
  test_block_exchange((int *)llvm_omp_target_dynamic_shared_alloc(), ompx_thread_id_x(), 45);

#pragma omp target teams num_teams(3) thread_limit(64) map(alloc : rings)
#pragma omp parallel
  {
    CHECK_EQ(ompx_thread_id_x(), omp_get_thread_num());
    CHECK_EQ(ompx_block_id_x(), omp_get_team_num());
    test_warp_exchanges(omp_get_thread_num());
    test_block_exchange(rings[omp_get_team_num()], omp_get_thread_num(), 64);
  }
  test_three_dimensions();
  return check_summary();
}
