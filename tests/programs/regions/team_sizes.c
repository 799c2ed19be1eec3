/// A region gets exactly the requested thread count, up to omp_get_thread_limit(), in each kernel
/// mode and whether the limit is a constant, a variable or absent.
// spmdized: 5
#include "../support/check.h"

struct team_record {
  int limit, present[1024];
};

static void record_thread(struct team_record *team_record, int requested) {
  CHECK_EQ(omp_get_num_threads(), get_min(requested, omp_get_thread_limit()));
  CHECK_EQ(omp_in_parallel(), omp_get_num_threads() > 1);
  team_record->present[omp_get_thread_num()]++;
  if (omp_get_thread_num() == 0) team_record->limit = omp_get_thread_limit();
}

static struct team_record team_record;

/// Whether the limit lay between the bounds, and each thread within it ran once.
static int have_all_threads_run(int requested, int lowest, int highest) {
  int right = lowest <= team_record.limit && team_record.limit <= highest;
  for (int i = 0; i < 1024; i++) right &= team_record.present[i] == (i < get_min(requested, team_record.limit));
  if (!right) printf("asked for %d with a limit of %d (%d to %d)\n", requested, team_record.limit, lowest, highest);
  memset(&team_record, 0, sizeof team_record);
  return right;
}

/// A generic kernel may keep one warp for its main thread, and registers may cap a large block.
static int get_min_workers(int limit) { return limit < 64 ? 1 : get_min(limit, 256) / 32 * 32 - 32; }

#define IN_EACH_MODE(most, ...)                                                         \
  PRAGMA(omp target parallel num_threads(requested) map(team_record) __VA_ARGS__)       \
  record_thread(&team_record, requested);                                               \
  CHECK(have_all_threads_run(requested, get_min(get_min(requested, most), 256), most)); \
  PRAGMA(omp target map(team_record) __VA_ARGS__) {                                     \
    team_record.limit = -1;                                                             \
    PRAGMA(omp parallel num_threads(requested))                                         \
    record_thread(&team_record, requested);                                             \
  }                                                                                     \
  CHECK(have_all_threads_run(requested, get_min_workers(most), most));                  \
  PRAGMA(omp target map(team_record) __VA_ARGS__) {                                     \
    prevent_spmdization();                                                              \
    PRAGMA(omp parallel num_threads(requested))                                         \
    record_thread(&team_record, requested);                                             \
  }                                                                                     \
  CHECK(have_all_threads_run(requested, get_min_workers(most), most))

static void test_constant_limits(int requested) {
  IN_EACH_MODE(12, thread_limit(12));
  IN_EACH_MODE(45, thread_limit(45));
  IN_EACH_MODE(96, thread_limit(96));
}

static void test_variable_limit(int requested, int limit) { IN_EACH_MODE(limit, thread_limit(limit)); }

/// Sizes change from one region to the next, and a region without a clause gets the default size.
static void test_one_kernel_many_sizes(void) {
#pragma omp target teams distribute num_teams(3)
  for (int team = 0; team < 3; team++) {
    prevent_spmdization();
    CHECK(omp_get_thread_limit() >= 96);
    for (int requested = 1; requested <= 96; requested += requested < 70 ? 1 + team : 13) {
      int ran = 0, offered = omp_get_max_threads();
#pragma omp parallel num_threads(requested)
      {
        fetch_increment(&ran);
#pragma omp barrier
        CHECK_EQ(ran, requested);
      }
      CHECK_EQ(omp_get_num_threads(), 1);
#pragma omp parallel
      fetch_increment(&ran);
      CHECK_EQ(ran, requested + get_min(offered, omp_get_thread_limit()));
    }
  }
}

static void test_team_numbers(int teams) {
  int sum = 0;
#pragma omp target teams num_teams(teams) map(sum)
#pragma omp parallel num_threads(3)
  {
    CHECK_EQ(omp_get_num_teams(), teams);
#pragma omp atomic
    sum += omp_get_team_num();
  }
  CHECK_EQ(sum, 3 * teams * (teams - 1) / 2);
}

int main(void) {
  const int sizes[] = {1, 2, 7, 12, 31, 32, 33, 45, 64, 65, 100, 256, 1000, 1024};
  for (int a = 0; a < LENGTH(sizes); a++) {
    test_constant_limits(sizes[a]);
    for (int l = 0; l < LENGTH(sizes); l++) test_variable_limit(sizes[a], sizes[l]);
  }
  test_one_kernel_many_sizes();
  test_team_numbers(1);
  test_team_numbers(2);
  return check_summary();
}
