/// In a kernel that it emits in SPMD mode, clang gives each thread its own copy of a variable that
/// belongs to the `target` or `teams` construct around the region.
// link step: it passes one copy to all threads of the region
// spmdized: 1
#include "../support/check.h"

#pragma omp begin declare target
static int tile[40];
#pragma omp allocate(tile) allocator(omp_pteam_mem_alloc)

__attribute__((noinline)) static void add(int *sum, int value) {
#pragma omp atomic
  *sum += value;
}
#pragma omp end declare target

/// The iterations of a combined loop write to the team's copy of a reduction's item.
static void test_without_an_inner_reduction(void) {
  int sum = 0, last = -1, found = 0, squares[64] = {0};
#pragma omp target teams num_teams(2) reduction(+ : sum)
#pragma omp distribute parallel for
  for (int i = 0; i < 1000; i++) add(&sum, i);
  CHECK_EQ(sum, 499500);

#pragma omp target teams num_teams(2) reduction(+ : sum) map(last)
#pragma omp distribute parallel for lastprivate(last)
  for (int i = 0; i < 1000; i++) {
    last = i;
#pragma omp critical
    sum -= i;
  }
  CHECK(sum == 0 && last == 999);

#pragma omp target teams num_teams(3) reduction(+ : squares) reduction(max : found)
#pragma omp distribute parallel for
  for (int i = 0; i < 64; i++) {
    squares[i] += i * i;
    if (i == 37) found = i;
  }
  CHECK(squares[5] == 25 && squares[63] == 63 * 63 && found == 37);
}

int main(void) {
  int broadcast_value = 1, cells[40];
#pragma omp target
#pragma omp parallel num_threads(40)
  {
#pragma omp single
    broadcast_value += 4;
    CHECK_EQ(broadcast_value, 5);
  }

#pragma omp target teams num_teams(2) private(cells)
#pragma omp parallel num_threads(40)
  {
    int thread_num = omp_get_thread_num();
    cells[thread_num] = tile[thread_num] = thread_num + omp_get_team_num();
#pragma omp barrier
    CHECK_EQ(cells[39 - thread_num], 39 - thread_num + omp_get_team_num());
    CHECK_EQ(tile[39 - thread_num], cells[39 - thread_num]);
  }

  int sum = 0;
#pragma omp target teams num_teams(3) reduction(+ : sum)
#pragma omp parallel num_threads(40)
#pragma omp atomic
  sum += 2;
  CHECK_EQ(sum, 240);

#pragma omp target teams num_teams(2) reduction(+ : sum)
#pragma omp distribute parallel for
  for (int i = 0; i < 100; i++) {
#pragma omp critical
    sum += i;
  }
  CHECK_EQ(sum, 240 + 4950);

#pragma omp target
#pragma omp parallel num_threads(40)
  {
#pragma omp for reduction(+ : broadcast_value)
    for (int i = 0; i < 100; i++) broadcast_value += i;
    CHECK_EQ(broadcast_value, 4951);
  }
  test_without_an_inner_reduction();
  return check_summary();
}
