/// Chunks keep their size and their round-robin order in loops that end at the index type's maximum.
// link step: it makes the bounds of static chunks saturate
#include <limits.h>

#include "../support/check.h"

/// The loops are too long to run, so these request chunks as compiled code does.
#pragma omp begin declare target
void __kmpc_for_static_init_4(void *, int, int, int *, int *, int *, int *, int, int);
void __kmpc_for_static_init_4u(void *, int, int, int *, unsigned *, unsigned *, int *, int, int);
void __kmpc_dispatch_init_8(void *, int, int, long, long, long, long);
int __kmpc_dispatch_next_8(void *, int, int *, long *, long *, long *);
#pragma omp end declare target
enum { STATIC_CHUNKED = 33, DYNAMIC = 35, THREADS = 5 };

#define TEST_STATIC_CHUNKS(type, init, last, chunk)                                    \
  {                                                                                    \
    long covered = 0;                                                                  \
    PRAGMA(omp target parallel num_threads(THREADS) reduction(+ : covered)) {          \
      type lower = 0, upper = last;                                                    \
      int is_last = 0, stride = 1;                                                     \
      init(NULL, 0, STATIC_CHUNKED, &is_last, &lower, &upper, &stride, 1, chunk);      \
      for (; lower <= (upper = upper > last ? last : upper); lower = lower + stride) { \
        CHECK(lower / chunk % THREADS == omp_get_thread_num());                        \
        CHECK(lower / chunk == upper / chunk);                                         \
        covered += upper - lower + 1;                                                  \
        upper = upper + stride;                                                        \
      }                                                                                \
    }                                                                                  \
    CHECK_EQ(covered, last + 1L);                                                      \
  }

int main(void) {
  TEST_STATIC_CHUNKS(int, __kmpc_for_static_init_4, INT_MAX - 1, 100000007)
  TEST_STATIC_CHUNKS(unsigned, __kmpc_for_static_init_4u, UINT_MAX - 1, 100000007)

  // Each thread abandons this loop after one chunk.
#pragma omp target parallel num_threads(THREADS)
  {
    long lower, upper, stride;
    int is_last;
    __kmpc_dispatch_init_8(NULL, 0, DYNAMIC, 0, 1L << 40, 1, 3);
    CHECK(__kmpc_dispatch_next_8(NULL, 0, &is_last, &lower, &upper, &stride));
    CHECK(lower < 3 * THREADS && upper == lower + 2);
  }
  return check_summary();
}
