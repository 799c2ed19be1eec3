/// A globalized variable keeps an alignment above 16 bytes, from its type or its declaration: in
/// shared memory, on a thread's stack and on the data-sharing stack.
// link step: clang passes no alignment to __kmpc_alloc_shared
#include "../support/check.h"

struct alignas(64) line {
  int values[3];
};

#pragma omp begin declare target
static long get_address(const void *pointer) { return make_opaque((long)pointer); }

static int *volatile escaped_pointer;

/// Recursion keeps the variables on the data-sharing stack.
__attribute__((noinline)) static int sum_levels(int level) {
  char padding[16] = {1};
  alignas(128) int value = level;
  escaped_pointer = &value;
  CHECK_EQ(get_address(&value) % 128 + get_address(padding) % 16, 0);
  return level == 0 ? 0 : sum_levels(level - 1) + value * padding[0];
}
#pragma omp end declare target

int main() {
  for (int is_generic = 0; is_generic < 2; is_generic++) {
#define TEAM_VARIABLES                                        \
  char first[3];                                              \
  alignas(256) char bytes[10];                                \
  line object;                                                \
  alignas(32) int scalar = 3;                                 \
  PRAGMA(omp parallel num_threads(3)) {                       \
    int thread = omp_get_thread_num();                        \
    first[thread] = bytes[thread] = object.values[thread] = scalar; \
    CHECK_EQ(get_address(bytes) % 256 + get_address(&object) % 64 + get_address(&scalar) % 32, 0); \
  }                                                           \
  CHECK_EQ(first[0] + bytes[1] + object.values[2], 9);
    if (is_generic) {
#pragma omp target teams num_teams(2)
      {
        prevent_spmdization();
        TEAM_VARIABLES
      }
    } else {
#pragma omp target teams num_teams(2)
      {TEAM_VARIABLES}
    }
  }
#pragma omp target
  CHECK_EQ(sum_levels(5), 15);
  return check_summary();
}
