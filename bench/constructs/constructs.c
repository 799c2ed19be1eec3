// What each OpenMP construct costs on its own. -DCONSTRUCT_name picks one; the harness finds the names here.
//
// A team on each of an H100's multiprocessors uses the construct `size` times. Each use adds to the team's
// cells, and the host checks the totals.
#include "../kernels/problem.h"
#include <omp.h>

enum { TEAMS = 132, THREADS = 128, TRIP_COUNT = 4 * THREADS };
const int sizes[3] = {1, 8, 0};

#define THREAD_NUM omp_get_thread_num()

// Each section defines EXPECTED_SUM, what one use adds to a team's cells in all, and `run_construct`. Every thread of
// a parallel region calls it, unless the section defines SEQUENTIAL: then the team's initial thread does.
#pragma omp declare target

#ifdef CONSTRUCT_nothing
#define EXPECTED_SUM THREADS
static void run_construct(int *cell) { cell[THREAD_NUM]++; }
#endif

#ifdef CONSTRUCT_parallel
#define SEQUENTIAL
#define EXPECTED_SUM 64
static void run_construct(int *cell) {
#pragma omp parallel num_threads(64)
  cell[THREAD_NUM]++;
}
#endif

#ifdef CONSTRUCT_parallel_of_45_with_barrier
#define SEQUENTIAL
#define EXPECTED_SUM 90
static void run_construct(int *cell) {
#pragma omp parallel num_threads(45)
  {
    cell[THREAD_NUM]++;
#pragma omp barrier
    cell[44 - THREAD_NUM]++;
  }
}
#endif

#ifdef CONSTRUCT_parallel_if_false
#define SEQUENTIAL
#define EXPECTED_SUM 1
static void run_construct(int *cell) {
#pragma omp parallel if (cell[1])
  cell[0] += omp_get_num_threads();
}
#endif

#ifdef CONSTRUCT_nested_parallel_and_level_queries
#define EXPECTED_SUM (2 * THREADS)
static void run_construct(int *cell) {
#pragma omp parallel
  cell[omp_get_ancestor_thread_num(1)] += omp_get_level();
}
#endif

#ifdef CONSTRUCT_set_num_threads
#define EXPECTED_SUM THREADS
static void run_construct(int *cell) {
  omp_set_num_threads(1);
  cell[THREAD_NUM] += omp_get_max_threads();
}
#endif

#ifdef CONSTRUCT_barrier
#define EXPECTED_SUM THREADS
static void run_construct(int *cell) {
  cell[(THREAD_NUM + 32) % THREADS]++;
#pragma omp barrier
}
#endif

#ifdef CONSTRUCT_flush
#define EXPECTED_SUM THREADS
static void run_construct(int *cell) {
  cell[THREAD_NUM]++;
#pragma omp flush
}
#endif

#ifdef CONSTRUCT_for_static
#define FOR _Pragma("omp for schedule(static)")
#endif
#ifdef CONSTRUCT_for_static_chunked
#define FOR _Pragma("omp for schedule(static, 2)")
#endif
#ifdef CONSTRUCT_for_simd
#define FOR _Pragma("omp for simd schedule(simd : static, 2)")
#endif
#ifdef CONSTRUCT_for_dynamic
#define FOR _Pragma("omp for schedule(dynamic)")
#endif
#ifdef CONSTRUCT_for_monotonic_dynamic
#define FOR _Pragma("omp for schedule(monotonic : dynamic)")
#endif
#ifdef CONSTRUCT_for_guided
#define FOR _Pragma("omp for schedule(guided)")
#endif
#ifdef CONSTRUCT_for_runtime
#define FOR _Pragma("omp for schedule(runtime)")
#endif
#ifdef CONSTRUCT_for_auto
#define FOR _Pragma("omp for schedule(auto)")
#endif
#ifdef FOR
#define EXPECTED_SUM TRIP_COUNT
static void run_construct(int *cell) {
  FOR for (int i = 0; i < TRIP_COUNT; i++) cell[i]++;
}
#endif

#ifdef CONSTRUCT_for_dynamic_nowait
#define EXPECTED_SUM TRIP_COUNT
static void run_construct(int *cell) {
#pragma omp for schedule(dynamic) nowait
  for (int i = 0; i < TRIP_COUNT; i++) cell[THREAD_NUM]++;
}
#endif

#ifdef CONSTRUCT_lastprivate
#define SEQUENTIAL
#define EXPECTED_SUM (TRIP_COUNT - 1)
static void run_construct(int *cell) {
  int last;
#pragma omp parallel for lastprivate(last)
  for (int i = 0; i < TRIP_COUNT; i++) last = i;
  cell[0] += last;
}
#endif

#ifdef CONSTRUCT_ordered
#define EXPECTED_SUM THREADS
static void run_construct(int *cell) {
#pragma omp for ordered
  for (int i = 0; i < THREADS; i++) {
#pragma omp ordered
    cell[0] += cell[0] % THREADS == i;
  }
}
#endif

#ifdef CONSTRUCT_doacross
#define EXPECTED_SUM THREADS
static void run_construct(int *cell) {
#pragma omp for ordered(1)
  for (int i = 0; i < THREADS; i++) {
#pragma omp ordered depend(sink : i - 1)
    cell[0] += cell[0] % THREADS == i;
#pragma omp ordered depend(source)
  }
}
#endif

#ifdef CONSTRUCT_sections
#define EXPECTED_SUM 3
static void run_construct(int *cell) {
#pragma omp sections
  {
    cell[0] += 1;
#pragma omp section
    cell[1] += 2;
  }
}
#endif

#ifdef CONSTRUCT_single
#define ONE_THREAD _Pragma("omp single")
#endif
#ifdef CONSTRUCT_masked
#define ONE_THREAD _Pragma("omp masked filter(40)")
#endif
#ifdef ONE_THREAD
#define EXPECTED_SUM 1
static void run_construct(int *cell) { ONE_THREAD cell[0]++; }
#endif

#ifdef CONSTRUCT_copyprivate
#define EXPECTED_SUM (7 * THREADS)
static void run_construct(int *cell) {
  int value = 0;
#pragma omp single copyprivate(value)
  value = 7;
  cell[THREAD_NUM] += value;
}
#endif

#ifdef CONSTRUCT_atomic
#define EXCLUSIVE _Pragma("omp atomic")
#endif
#ifdef CONSTRUCT_critical
#define EXCLUSIVE _Pragma("omp critical")
#endif
#ifdef EXCLUSIVE
#define EXPECTED_SUM THREADS
static void run_construct(int *cell) { EXCLUSIVE cell[0]++; }
#endif

#ifdef CONSTRUCT_lock
#define LOCK(verb) omp_##verb##_lock(&lock)
typedef omp_lock_t lock_type;
#endif
#ifdef CONSTRUCT_nestable_lock
#define LOCK(verb) omp_##verb##_nest_lock(&lock)
typedef omp_nest_lock_t lock_type;
#endif
#ifdef LOCK
#define SEQUENTIAL
#define EXPECTED_SUM 64
static void run_construct(int *cell) {
  lock_type lock;
  LOCK(init);
#pragma omp parallel num_threads(64)
  {
    LOCK(set);
    cell[0]++;
    LOCK(unset);
  }
  LOCK(destroy);
}
#endif

#ifdef CONSTRUCT_cancellation_point
#define EXPECTED_SUM TRIP_COUNT
static void run_construct(int *cell) {
#pragma omp for
  for (int i = 0; i < TRIP_COUNT; i++) {
#pragma omp cancel for if (cell[i] < 0)
    cell[i]++;
#pragma omp cancellation point for
  }
}
#endif

#ifdef CONSTRUCT_reduction
#define EXPECTED_SUM TRIP_COUNT
static void run_construct(int *cell) {
#pragma omp for reduction(+ : cell[0])
  for (int i = 0; i < TRIP_COUNT; i++) cell[0]++;
}
#endif

#ifdef CONSTRUCT_array_reduction
#define EXPECTED_SUM TRIP_COUNT
static void run_construct(int *cell) {
#pragma omp for reduction(+ : cell[:8])
  for (int i = 0; i < TRIP_COUNT; i++) cell[i % 8]++;
}
#endif

#ifdef CONSTRUCT_task
#define TASK _Pragma("omp task")
#endif
#ifdef CONSTRUCT_task_if_false
#define TASK _Pragma("omp task if (0)")
#endif
#ifdef CONSTRUCT_task_final
#define TASK _Pragma("omp task final(1)")
#endif
#ifdef CONSTRUCT_task_untied
#define TASK _Pragma("omp task untied")
#endif
#ifdef CONSTRUCT_task_depend
#define TASK _Pragma("omp task depend(inout : own_cell[0])")
#endif
#ifdef CONSTRUCT_task_affinity
#define TASK _Pragma("omp task affinity(own_cell[0])")
#endif
#ifdef TASK
#define EXPECTED_SUM THREADS
static void run_construct(int *cell) {
  int *own_cell = cell + THREAD_NUM;
  TASK own_cell[0]++;
#pragma omp taskwait
}
#endif

#ifdef CONSTRUCT_task_detach
#define EXPECTED_SUM (2 * THREADS)
static void run_construct(int *cell) {
  int *own_cell = cell + THREAD_NUM;
  omp_event_handle_t event = 0;
#pragma omp task detach(event) depend(out : own_cell[0])
  own_cell[0]++;
#pragma omp task depend(inout : own_cell[0])
  own_cell[0]++;
  omp_fulfill_event(event);
#pragma omp taskwait
}
#endif

#ifdef CONSTRUCT_taskloop
#define EXPECTED_SUM TRIP_COUNT
static void run_construct(int *cell) {
  int *own_cell = cell + 4 * THREAD_NUM;
#pragma omp taskloop
  for (int i = 0; i < 4; i++) own_cell[i]++;
}
#endif

#ifdef CONSTRUCT_task_reduction
#define EXPECTED_SUM THREADS
static void run_construct(int *cell) {
  int sum = 0;
#pragma omp taskgroup task_reduction(+ : sum)
#pragma omp task in_reduction(+ : sum)
  sum++;
  cell[THREAD_NUM] += sum;
}
#endif

#ifdef CONSTRUCT_omp_alloc
#define EXPECTED_SUM THREADS
static void run_construct(int *cell) {
  volatile int *scratch = omp_alloc(sizeof *scratch, omp_default_mem_alloc);
  *scratch = 1;
  cell[THREAD_NUM] += *scratch;
  omp_free((void *)scratch, omp_default_mem_alloc);
}
#endif

#ifdef CONSTRUCT_indirect_call
#define EXPECTED_SUM (3 * THREADS / 2)
static int one(void) { return 1; }
static int two(void) { return 2; }
static int (*const choices[])(void) = {one, two};
static void run_construct(int *cell) { cell[THREAD_NUM] += choices[THREAD_NUM / 32 % 2](); }
#endif

#ifdef CONSTRUCT_ompx_shuffle
#include <ompx.h>
#define EXPECTED_SUM THREADS
static void run_construct(int *cell) {
  cell[THREAD_NUM] += ompx_shfl_down_sync_i(~0u, ompx_thread_id(0) / 32, 1, 32) == THREAD_NUM / 32;
}
#endif

#pragma omp end declare target

static void run_teams(int repeat_count, int *cells) {
#pragma omp target teams num_teams(TEAMS) thread_limit(THREADS) map(tofrom : cells[:TEAMS * TRIP_COUNT])
#ifndef SEQUENTIAL
#pragma omp parallel
#endif
  for (int i = 0; i < repeat_count; i++) run_construct(cells + omp_get_team_num() * TRIP_COUNT);
}

static long count_mismatches(int repeat_count) {
  int *cells = allocate_zeroed(TEAMS * TRIP_COUNT, sizeof *cells);
  MEASURE(run_teams(repeat_count, cells));
  long mismatch_count = 0;
  for (int team = 0; team < TEAMS; team++) {
    long total = 0;
    for (int i = 0; i < TRIP_COUNT; i++) total += cells[team * TRIP_COUNT + i];
    mismatch_count += total != (long)repeat_count * EXPECTED_SUM;
  }
  return mismatch_count;
}
