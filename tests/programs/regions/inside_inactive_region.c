/// A region inside inactive regions gets its team, with the right levels and ancestors.
// link step: it lets the main thread fork inside a serialized region
#include "../support/check.h"

#pragma omp begin declare target
/// Forks `size` threads at `level`, below regions of one thread.
static void check_team(int level, int size) {
  int arrivals = 0, sum = 0;
#pragma omp parallel num_threads(size)
  {
    int thread = omp_get_thread_num();
    CHECK_EQ(omp_get_num_threads(), size);
    CHECK(omp_get_level() == level && omp_get_active_level() == 1 && omp_in_parallel());
    for (int outer = 0; outer < level; outer++)
      CHECK(omp_get_team_size(outer) == 1 && omp_get_ancestor_thread_num(outer) == 0);
    fetch_increment(&arrivals);
#pragma omp for schedule(dynamic) reduction(+ : sum)
    for (int i = 0; i < 50; i++) sum += i;
    CHECK(arrivals == size && sum == 1225);
#pragma omp parallel num_threads(2)
    {
      CHECK(omp_get_num_threads() == 1 && omp_get_level() == level + 1 && omp_get_active_level() == 1);
      CHECK(omp_get_team_size(level) == size && omp_get_ancestor_thread_num(level) == thread);
    }
  }
  CHECK(omp_get_level() == level - 1 && !omp_in_parallel() && omp_get_num_threads() == 1);
}
#pragma omp end declare target

/// The host evaluates the clauses of these regions, and requests one thread.
static void test_spmd_kernels(int is_enabled, int one) {
  int team_size = 0;
#pragma omp target teams num_teams(1) thread_limit(64) map(team_size)
#pragma omp parallel if (is_enabled)
#pragma omp parallel num_threads(4)
  if (omp_get_thread_num() == 0) team_size = omp_get_num_threads();
  CHECK_EQ(team_size, 4);

#pragma omp target parallel num_threads(1)
  check_team(2, 32);
#pragma omp target parallel num_threads(one)
#pragma omp parallel if (0)
  check_team(3, 7);

  int sum = 0;
#pragma omp target teams distribute parallel for if (parallel : is_enabled) reduction(+ : sum) num_teams(2)
  for (int i = 0; i < 5; i++) check_team(2, 5), sum += i;
  CHECK_EQ(sum, 10);

#pragma omp target teams num_teams(2) thread_limit(6)
#pragma omp parallel if (is_enabled)
#pragma omp parallel num_threads(20)
  CHECK_EQ(omp_get_num_threads(), 6);
}

static void test_generic_kernels(int is_enabled) {
#pragma omp target teams distribute num_teams(2) thread_limit(128)
  for (int team = 0; team < 2; team++) {
#pragma omp parallel if (is_enabled)
    check_team(2, 100);
    check_team(1, 45);
  }
#pragma omp target
  {
    omp_set_num_threads(1);
#pragma omp parallel
#pragma omp task
    check_team(2, 45);
  }
}

static void test_active_outer_region(int is_enabled) {
#pragma omp target teams num_teams(2) thread_limit(64)
#pragma omp parallel if (is_enabled) num_threads(64)
#pragma omp parallel num_threads(4)
  CHECK(omp_get_team_size(1) == 64 && omp_get_num_threads() == 1);
}

int main(void) {
  test_spmd_kernels(make_opaque(0), make_opaque(1));
  test_generic_kernels(make_opaque(0));
  test_active_outer_region(make_opaque(1));
  return check_summary();
}
