/// `schedule(static, 1)` starts round-robin in a loop that ends at the index type's maximum. The loops
/// are too long to run, so each ends its program once it has checked the first chunks.
// link step: it tests for another chunk before the stride is added
// fails signed: the first chunks are round-robin
// fails unsigned: the first chunks are round-robin
#include <limits.h>
#include <stdlib.h>

#include "../support/check.h"

enum { THREADS = 5, ROUND_COUNT = 3 };

#define TEST_FIRST_CHUNKS(type, end)                                                        \
  {                                                                                         \
    int finished_count = 0;                                                                 \
    PRAGMA(omp target parallel for num_threads(THREADS) schedule(static, 1) map(finished_count)) \
    for (type i = 0; i < end; i++) {                                                        \
      if (i % THREADS != omp_get_thread_num()) abort();                                     \
      if (i / THREADS == ROUND_COUNT && fetch_increment(&finished_count) == THREADS - 1) {  \
        puts("the first chunks are round-robin");                                           \
        abort();                                                                            \
      }                                                                                     \
    }                                                                                       \
  }

int main(int argc, char **argv) {
  if (argc > 1 && !strcmp(argv[1], "signed")) TEST_FIRST_CHUNKS(int, INT_MAX)
  if (argc > 1 && !strcmp(argv[1], "unsigned")) TEST_FIRST_CHUNKS(unsigned, UINT_MAX)
#pragma omp target parallel for num_threads(THREADS) schedule(static, 1)
  for (unsigned i = 0; i < THREADS * ROUND_COUNT + 1; i++) CHECK_EQ(i % THREADS, omp_get_thread_num());
  return check_summary();
}
