/// Target tasks, host tasks and waits in random dependence graphs give the sequential result.
// flags: -fopenmp-version=51
#include "../support/check.h"

#include <stdlib.h>
void *llvm_omp_target_alloc_host(size_t size, int device);
void llvm_omp_target_free_host(void *pointer, int device);

#define VARIABLE_COUNT 4
#define STEP_COUNT 120

#pragma omp declare target
static unsigned combine(unsigned target, unsigned source, int step) { return target * 3 + source + step; }
#pragma omp end declare target

/// Each variable is pinned, so the host and the device see one copy of it.
static int count_mismatches(unsigned seed, int device) {
  unsigned *values = llvm_omp_target_alloc_host(VARIABLE_COUNT * sizeof *values, device);
  unsigned expected[VARIABLE_COUNT];
  int mismatch_count = 0;
  for (int index = 0; index < VARIABLE_COUNT; index++) values[index] = expected[index] = index;
  for (int step = 0; step < STEP_COUNT; step++) {
    int to = rand_r(&seed) % VARIABLE_COUNT, from = rand_r(&seed) % VARIABLE_COUNT, kind = rand_r(&seed) % 16;
    expected[to] = combine(expected[to], expected[from], step);
    if (kind < 12) {
      // Kind 0 runs on the host because of the `if` clause, and kind 1 because of its device.
#pragma omp target nowait depend(inout : values[to]) depend(in : values[from]) is_device_ptr(values) \
    if (kind != 0) device(kind == 1 ? omp_get_initial_device() : device)
      values[to] = combine(values[to], values[from], step);
    } else if (kind < 14) {
#pragma omp task depend(inout : values[to]) depend(in : values[from])
      values[to] = combine(values[to], values[from], step);
    } else if (kind == 14) {
#pragma omp target depend(inout : values[to]) depend(in : values[from]) is_device_ptr(values) device(device)
      values[to] = combine(values[to], values[from], step);
    } else {
#pragma omp taskwait depend(inout : values[to]) depend(in : values[from])
      values[to] = combine(values[to], values[from], step);
    }
  }
#pragma omp taskwait
  for (int index = 0; index < VARIABLE_COUNT; index++) mismatch_count += values[index] != expected[index];
  llvm_omp_target_free_host(values, device);
  return mismatch_count;
}

int main(void) {
  int device = omp_get_default_device(), mismatch_count = 0;
  CHECK_EQ(count_mismatches(1, device), 0);
#pragma omp parallel num_threads(3) reduction(+ : mismatch_count)
  mismatch_count += count_mismatches(2 + omp_get_thread_num(), device);
  CHECK_EQ(mismatch_count, 0);
  return check_summary();
}
