/// Each task has its own internal control variables: a region or task inherits them, and changes to
/// them end with it.
// spmdized: 2
#include "../support/check.h"

struct shared {
  int unused;
};

#define CHECK_SCHEDULE(expected_kind, expected_chunk)    \
  do {                                                   \
    omp_sched_t kind;                                    \
    int chunk;                                           \
    omp_get_schedule(&kind, &chunk);                     \
    CHECK_EQ((unsigned)kind, (unsigned)(expected_kind)); \
    CHECK_EQ(chunk, expected_chunk);                     \
  } while (0)

static void test_in_team(struct shared *shared) {
  int thread_num = omp_get_thread_num(), size = omp_get_num_threads(), before = omp_get_max_threads();
  if (thread_num % 2) omp_set_num_threads(thread_num + 1);
  omp_set_schedule(omp_sched_guided, thread_num + 2);
#pragma omp barrier
  int threads = thread_num % 2 ? thread_num + 1 : before;
  CHECK_EQ(omp_get_max_threads(), threads);
  CHECK_EQ(omp_get_num_threads(), size);
#pragma omp task
  {
    CHECK_EQ(omp_get_max_threads(), threads);
    CHECK_SCHEDULE(omp_sched_guided, thread_num + 2);
    omp_set_num_threads(3);
    omp_set_schedule(omp_sched_dynamic | omp_sched_monotonic, 9);
    CHECK_SCHEDULE(omp_sched_dynamic | omp_sched_monotonic, 9);
  }
#pragma omp taskwait
#pragma omp parallel num_threads(1)
  {
    CHECK_SCHEDULE(omp_sched_guided, thread_num + 2);
    omp_set_num_threads(5);
    omp_set_schedule(omp_sched_static, 4);
    CHECK_EQ(omp_get_max_threads(), 5);
  }
  CHECK_EQ(omp_get_max_threads(), threads);
  CHECK_SCHEDULE(omp_sched_guided, thread_num + 2);
}

#include "../support/every_team.h"

static inline int get_next_team_size(void) {
  int ran = 0;
#pragma omp parallel
  fetch_increment(&ran);
  return ran;
}

#define SETTINGS_REACH_REGIONS                                      \
  omp_set_num_threads(45);                                          \
  omp_set_schedule(omp_sched_static, 3);                            \
  PRAGMA(omp parallel) {                                            \
    CHECK_EQ(omp_get_num_threads(), 45);                            \
    PRAGMA(omp for schedule(runtime))                               \
    for (int i = 0; i < 200; i++) CHECK_EQ(omp_get_thread_num(), i / 3 % 45); \
    omp_set_num_threads(2);                                         \
    omp_set_schedule(omp_sched_dynamic, 8);                         \
  }                                                                 \
  PRAGMA(omp parallel) {                                            \
    CHECK_EQ(omp_get_num_threads(), 45);                            \
    CHECK_SCHEDULE(omp_sched_static, 3);                            \
  }

static void test_set_in_sequential_part(void) {
#pragma omp target
  {
    SETTINGS_REACH_REGIONS
  }
#pragma omp target
  {
    prevent_spmdization();
    int default_size = get_next_team_size();
    CHECK(default_size > 1);
#pragma omp task
    {
      omp_set_num_threads(7);
      CHECK_EQ(omp_get_max_threads(), 7);
    }
#pragma omp taskwait
    CHECK_EQ(get_next_team_size(), default_size);
    SETTINGS_REACH_REGIONS
    omp_set_num_threads(100000);
    CHECK_EQ(get_next_team_size(), omp_get_thread_limit());

    omp_set_max_active_levels(0);
    CHECK_EQ(omp_get_max_active_levels(), 0);
    CHECK_EQ(get_next_team_size(), 1);
    omp_set_max_active_levels(1000);
    CHECK_EQ(omp_get_max_active_levels(), get_min(1000, omp_get_supported_active_levels()));
    omp_set_num_threads(33);
    CHECK_EQ(get_next_team_size(), 33);
  }
  // A new kernel starts with the initial values.
#pragma omp target
  CHECK(omp_get_max_threads() != 33 && omp_get_max_active_levels() >= 1);
}

int main(void) {
  run_in_every_team();
#ifndef ALLOW_HOST
  test_set_in_sequential_part();
#endif
  return check_summary();
}
