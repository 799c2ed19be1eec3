/// Without `thread_limit`, the regions of an SPMDized kernel get the threads that they ask for, up to
/// 256 if that is a variable. With it, they get no more than that, also where it equals the default.
// link step: the compiler limits such a kernel to 128 threads
// not libomptarget: it does not evaluate a variable num_threads clause
#include "../support/check.h"

static int sizes[2];

#define RECORD_SIZES(first_count, second_count, ...)                   \
  PRAGMA(omp target teams distribute num_teams(1) map(sizes) __VA_ARGS__) \
  for (int row = 0; row < 1; row++) {                                  \
    sizes[0] = sizes[1] = 0;                                           \
    PRAGMA(omp parallel num_threads(first_count)) fetch_increment(&sizes[0]);  \
    PRAGMA(omp parallel num_threads(second_count)) fetch_increment(&sizes[1]); \
  }

/// At -O0 a kernel is generic, and its limit stays that of the compiler.
static void expect_sizes(int first_size, int second_size) {
#ifdef __OPTIMIZE__
  CHECK(sizes[0] == first_size && sizes[1] == second_size);
#else
  CHECK(sizes[0] > 0 && sizes[0] <= first_size && sizes[1] > 0 && sizes[1] <= second_size);
#endif
}

int main(void) {
  RECORD_SIZES(40, 300)
  expect_sizes(40, 300);
  RECORD_SIZES(40, 64)
  expect_sizes(40, 64);
  RECORD_SIZES(40, 300, thread_limit(128))
  expect_sizes(40, 128);
  const int counts[] = {1, 33, 200, 5000};
  for (int k = 0; k < LENGTH(counts); k++) {
    int count = counts[k];
    RECORD_SIZES(count, count)
    expect_sizes(get_min(count, 256), get_min(count, 256));
    RECORD_SIZES(count, count, thread_limit(128))
    expect_sizes(get_min(count, 128), get_min(count, 128));
  }
  return check_summary();
}
