// Kernels that fork, synchronise, share loops and reduce, as compiled code would.
#include "abi.h"

struct Position {
  u32 level, parallel_level, thread, threads;
};

static struct Position get_position(void) {
  return (struct Position){omp_get_level(), __kmpc_parallel_level(0, 0), omp_get_thread_num(),
                        omp_get_num_threads()};
}

BODY(record_position, struct Position *out, u64 unused) { *out = get_position(); }

BODY(run_nested_region, struct Position *out, u64 unused) {
  void *arguments[] = {&out[1], 0};
  __kmpc_parallel_51(0, 0, 1, DEFAULT_THREADS, -1, record_position, 0, arguments, 2);
  out[0] = get_position();
}

// Each thread records its level and thread number in a region, in one nested in it, under if(0), and after them.
KERNEL record_positions(struct Position *all, u64 threads) {
  struct Position *out = &all[4 * GLOBAL_THREAD];
  __kmpc_target_init(&spmd, NO_LAUNCH_ENVIRONMENT);
  parallel(run_nested_region, 0, threads, out, 0);
  void *arguments[] = {&out[2], 0};
  __kmpc_parallel_60(0, 0, 0, threads, -1, record_position, 0, arguments, 2, 0);
  out[3] = get_position();
  __kmpc_target_deinit();
}

// Each member passes a word to the one before it, `rounds` times.
BODY(rotate, u32 *ring, u64 rounds) {
  u32 thread = omp_get_thread_num(), next = (thread + 1) % omp_get_num_threads();
  for (u32 round = 0; round < rounds; round++) {
    u32 word = ring[next];
    __kmpc_barrier(0, 0);
    ring[thread] = word;
    __kmpc_barrier(0, 0);
  }
}

KERNEL rotate_spmd(u32 *rings, u64 threads, u64 rounds) {
  spmd_region(rotate, threads, &rings[BLOCK * THREADS], rounds);
}

// What the main thread of a generic kernel shares with its workers.
struct RegionData {
  u32 *marks, *size;
};

BODY(set_mark, struct RegionData *data, u64 bit) {
  u32 thread = omp_get_thread_num(), size = omp_get_num_threads();
  data->marks[thread] |= bit;
  __kmpc_barrier(0, 0);
  if (thread == 0 && data->marks[size - 1] & bit)
    *data->size = size;
}

static void set_mark_wrapper(unsigned short zero, int thread) {
  void **arguments;
  int bound = 0;
  __kmpc_get_shared_variables(&arguments);
  set_mark(&thread, &bound, arguments[0], (u64)arguments[1]);
}

// Three regions, each of which sets its own bit for every member and reports its size.
KERNEL generic_regions(u32 *marks, u32 *sizes, u64 threads) {
  static const struct KernelEnvironment generic = {1, 1, GENERIC, .max_threads = 1024};
  if (__kmpc_target_init(&generic, NO_LAUNCH_ENVIRONMENT) != USER_CODE)
    return;
  struct RegionData *data = __kmpc_alloc_shared(sizeof *data);
  for (u32 region = 0; region < 3; region++) {
    *data = (struct RegionData){&marks[BLOCK * THREADS], &sizes[3 * BLOCK + region]};
    parallel(set_mark, set_mark_wrapper, region == 1 ? threads : DEFAULT_THREADS, data, 1 << region);
  }
  __kmpc_free_shared(data, sizeof *data);
  __kmpc_target_deinit();
}

enum { STATIC_CHUNKED = 33, STATIC = 34, DISTRIBUTE = 92, CHUNK = 3 };

struct Loop {
  u32 *visits;
  int lower, upper;
};

BODY(run_worksharing_loop, struct Loop *loop, u64 schedule) {
  int last = 0, lower = loop->lower, upper = loop->upper, stride = 1;
  if (schedule <= STATIC) {
    __kmpc_for_static_init_4(0, 0, schedule, &last, &lower, &upper, &stride, 1, CHUNK);
    do {
      for (int i = lower; i <= upper && i <= loop->upper; i++)
        loop->visits[i]++;
      lower += stride, upper += stride;
    } while (schedule == STATIC_CHUNKED && lower <= loop->upper);
    return;
  }
  __kmpc_dispatch_init_4(0, 0, schedule, lower, upper, 1, CHUNK);
  while (__kmpc_dispatch_next_4(0, 0, &last, &lower, &upper, &stride))
    for (int i = lower; i <= upper; i++)
      loop->visits[i]++;
  __kmpc_dispatch_deinit(0, 0);
}

KERNEL loops(u32 *visits, u64 count, u64 schedule) {
  __kmpc_target_init(&spmd, NO_LAUNCH_ENVIRONMENT);
  struct Loop loop = {visits, 0, count - 1};
  int last = 0, stride = 1;
  __kmpc_distribute_static_init_4(0, 0, DISTRIBUTE, &last, &loop.lower, &loop.upper, &stride, 1, 1);
  parallel(run_worksharing_loop, 0, DEFAULT_THREADS, &loop, schedule);
  __kmpc_target_deinit();
}

BODY(count_under_lock, u32 *count, u64 *lock) {
  omp_set_lock(lock);
  ++*count;
  omp_unset_lock(lock);
}

KERNEL locks(u32 *count, u64 lock) { spmd_region(count_under_lock, DEFAULT_THREADS, count, lock); }

// The callbacks of a reduction that sums one word.

static void shuffle(u32 **list, short lane, short offset, short algorithm) {
  u32 remote = __kmpc_shuffle_int32(**list, offset, 32);
  int is_below = (unsigned short)lane < (unsigned short)offset;
  if (algorithm == 0 || (algorithm == 1 && is_below) || (algorithm == 2 && lane % 2 == 0 && offset > 0))
    **list += remote;
  else if (algorithm == 1)
    **list = remote;
}

static void warp_copy(u32 **list, int warps) {
  static volatile SHARED u32 slots[32];
  __kmpc_barrier(0, 0);
  if (LANE == 0)
    slots[THREAD / 32] = **list;
  __kmpc_barrier(0, 0);
  if (THREAD < warps)
    **list = slots[THREAD];
}

static void copy_out(u32 *records, int index, u32 **list) { records[index] = **list; }
static void reduce_out(u32 *records, int index, u32 **list) { records[index] += **list; }
static void copy_in(u32 *records, int index, u32 **list) { **list = records[index]; }
static void reduce_in(u32 *records, int index, u32 **list) { **list += records[index]; }

BODY(sum_team, u32 *team_sum, u64 unused) {
  u32 partial_sum = BLOCK * 1000 + omp_get_thread_num() + 1, *list = &partial_sum;
  if (__kmpc_nvptx_parallel_reduce_nowait_v2(0, sizeof partial_sum, &list, shuffle, warp_copy))
    *team_sum += partial_sum;
}

// Fewer records than some launches have teams.
enum { RECORDS = 4 };

KERNEL reduce(void *launch_environment, u32 *total, u64 threads) {
  static const struct KernelEnvironment reducing = {
      0, 1, SPMD, .max_threads = 1024, .record_bytes = sizeof(u32), .records = RECORDS};
  __kmpc_target_init(&reducing, launch_environment);
  u32 team_sum = 0, *list = &team_sum;
  parallel(sum_team, 0, threads, &team_sum, 0);
  if (__kmpc_nvptx_teams_reduce_nowait_v2(0, __kmpc_reduction_get_fixed_buffer(), RECORDS,
                                          sizeof team_sum, &list, shuffle, warp_copy, copy_out,
                                          reduce_out, copy_in, reduce_in))
    *total += team_sum;
  __kmpc_target_deinit();
}
