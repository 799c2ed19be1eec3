// Loops that could tell an unfinished region, one for each reason to wait. The simulated driver
// starts a kernel only at a wait, so each check fails if that wait is deferred.
#include <assert.h>
#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>

#include "call_log.h"

void *llvm_omp_target_alloc_host(size_t size, int device);
void *llvm_omp_target_alloc_shared(size_t size, int device);
void llvm_omp_target_free_host(void *address, int device);

enum { STEP_COUNT = 3 };
static int counter[1], *device_counter;

static void increment_counter(void) {
#pragma omp target
  counter[0]++;
}

// The copy is on a stream of its own, like those of a CUDA library or of MPI.
static int read_device_counter(void) {
  int value;
  omp_target_memcpy(&value, device_counter, sizeof value, 0, 0, omp_get_initial_device(), 0);
  return value;
}

// The other thread reads the counter whenever the main thread's turn ends.
static atomic_int atomic_turn;
static volatile int volatile_turn;

static void *check_counter_in_turns(void *unused) {
  for (int step = 1; step <= 2 * STEP_COUNT; step++) {
    while (atomic_turn == 0 && volatile_turn == 0) sched_yield();
    assert(read_device_counter() == STEP_COUNT + step);
    if (step <= STEP_COUNT) atomic_turn = 0;
    else volatile_turn = 0;
  }
  return unused;
}

static void check_host_code(void) {
  for (int step = 1; step <= STEP_COUNT; step++) {
    increment_counter();
    assert(read_device_counter() == step);
  }
  pthread_t thread;
  pthread_create(&thread, NULL, check_counter_in_turns, NULL);
  for (int step = 0; step < STEP_COUNT; step++) {
    increment_counter();
    for (atomic_turn = 1; atomic_turn;) {}
  }
  for (int step = 0; step < STEP_COUNT; step++) {
    increment_counter();
    for (volatile_turn = 1; volatile_turn;) {}
  }
  pthread_join(thread, NULL);
}

// `region` increments `*value`, which the host reads with a plain load.
#define CHECK_VISIBLE(value, region)                     \
  for (int step = 1, start = *(value); step <= STEP_COUNT; step++) { \
    region;                                              \
    assert(*(value) == start + step);                    \
  }

int *global_pointer;
#pragma omp declare target(global_pointer)

static void check_visible_memory(int *visible) {
  *visible = 0;
  CHECK_VISIBLE(visible, _Pragma("omp target is_device_ptr(visible)")++ *visible)
  struct { int *pointer; } holder = {visible};
  CHECK_VISIBLE(visible, _Pragma("omp target firstprivate(holder)")++ *holder.pointer)
#pragma omp target data map(to : holder)
  CHECK_VISIBLE(visible, _Pragma("omp target")++ *holder.pointer)
  int *table[STEP_COUNT + 1] = {0, visible, visible, visible};
  CHECK_VISIBLE(visible, _Pragma("omp target map(to : table)")++ *table[step])
  size_t address = (size_t)visible;
  CHECK_VISIBLE(visible, _Pragma("omp target")++ *(int *)address)
  global_pointer = visible;
#pragma omp target update to(global_pointer)
  CHECK_VISIBLE(visible, _Pragma("omp target")++ *global_pointer)
  int associated[1];
  omp_target_associate_ptr(associated, visible, sizeof associated, 0, 0);
  CHECK_VISIBLE(visible, _Pragma("omp target")++ associated[0])
  CHECK_VISIBLE(visible, associated[0] = start + step; _Pragma("omp target update to(associated)"))
  omp_target_disassociate_ptr(associated, 0);
}

static void check_downloads(void) {
  int value = 0;
  CHECK_VISIBLE(&value, _Pragma("omp target map(tofrom : value)") value++)
  CHECK_VISIBLE(&value, _Pragma("omp target teams num_teams(1) reduction(+ : value)") value++)
}

// The driver reads pinned memory only when the copy runs.
static void check_pinned_source(int count) {
  int *source = (int *)llvm_omp_target_alloc_host(count * sizeof(int), 0), sum[1] = {0};
#pragma omp target data map(sum)
  for (int step = 1; step <= STEP_COUNT; step++) {
    source[0] = step;
#pragma omp target map(to : source[0 : count])
    sum[0] += source[0];
  }
  assert(sum[0] == 6);
  llvm_omp_target_free_host(source, 0);
}

static void check_other_devices(void) {
  int host = omp_get_initial_device();
  omp_target_is_present(counter, 1);
  write_marker("second device");
  for (int step = 0; step < 2 * STEP_COUNT; step++) {
#pragma omp target device(step % 2) map(to : counter)
    counter[0]++;
  }
  write_marker("end");
  write_marker("host device");
  for (int step = 0; step < STEP_COUNT; step++) {
    increment_counter();
#pragma omp target device(host)
    counter[0]++;
  }
  write_marker("end");
}

static void check_single_region(void) {
#pragma omp target
  counter[0] = -1;
  assert(read_device_counter() == -1);
}

int main(void) {
#pragma omp target enter data map(to : counter)
  device_counter = (int *)omp_get_mapped_ptr(counter, 0);
  check_host_code();
  check_visible_memory((int *)llvm_omp_target_alloc_shared(sizeof(int), 0));
  check_visible_memory((int *)llvm_omp_target_alloc_host(sizeof(int), 0));
  check_downloads();
  check_pinned_source(100);
  check_pinned_source(100000);
  check_other_devices();
  check_single_region();
  write_marker("output");
  for (int step = 0; step < STEP_COUNT; step++) {
#pragma omp target
    printf("step %d\n", step);
  }
  write_marker("end");
}
