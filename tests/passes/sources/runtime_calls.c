// Kernels for the passes that run after the runtime is linked. A test names one by its function.
#include <omp.h>

#pragma omp declare target
int *escaped_address;

__attribute__((noinline)) int get_level(void) { return omp_get_level(); }

__attribute__((noinline)) unsigned sum_below(unsigned count) {
  unsigned sum = 0;
  for (unsigned i = 0; i != count; i++) sum += 3;
  return sum;
}

// The address escapes only at level 0, which is known to be false once the runtime is inlined.
#define ESCAPE_AT_LEVEL_0(COUNT)                      \
  int values[COUNT];                                  \
  if (omp_get_level() == 0) escaped_address = values; \
  values[out[0]] = 1;                                 \
  out[2] = values[out[1]];

static void use_small_array(int *out) { ESCAPE_AT_LEVEL_0(16) }
static void use_large_array(int *out) { ESCAPE_AT_LEVEL_0(512) }
#pragma omp end declare target

void inlined_calls(int *out) {
#pragma omp target parallel thread_limit(512)
  out[omp_get_thread_num()] = omp_get_level();
}

void outlined_call(int *out) {
#pragma omp target parallel thread_limit(512)
  out[omp_get_thread_num()] = get_level();
}

void countable_loop(unsigned *out) {
#pragma omp target parallel thread_limit(256)
  out[0] = sum_below(out[1]);
}

void small_array(int *out) {
#pragma omp target parallel
  use_small_array(out);
}

void large_array(int *out) {
#pragma omp target parallel
  use_large_array(out);
}
