/// A combined loop runs each iteration once, whichever entry and geometry the host chooses.
#include <limits.h>
#include <stdlib.h>

#include "../support/check.h"

enum { CELL_COUNT = 4096 };
static long *actual, *expected;

/// Runs `nest` on the host and under `clauses`. Each iteration adds a hash of its indices to a cell.
#define COMPARE(clauses, nest, hash)                                                    \
  {                                                                                     \
    long *cells = actual;                                                               \
    memset(actual, 0, CELL_COUNT * sizeof *actual);                                     \
    memset(expected, 0, CELL_COUNT * sizeof *expected);                                 \
    nest expected[(unsigned long)(hash) % CELL_COUNT] += (hash) | 1;                    \
    PRAGMA(omp target teams clauses map(cells[ : CELL_COUNT]))                          \
    nest __atomic_fetch_add(&cells[(unsigned long)(hash) % CELL_COUNT], (hash) | 1, 0); \
    CHECK_EQ(memcmp(actual, expected, CELL_COUNT * sizeof *actual), 0);                 \
  }
#define FOR distribute parallel for

static void test_steps(int first, int end, int step) {
  COMPARE(FOR simd, for (int i = first; i < end; i += step), i * 3L)
  COMPARE(FOR collapse(2), for (int j = end; j > first; j -= step) for (int i = first; i <= end; i += 7), j * 1009L + i)
}

static void test_nests(int depth, int height, int width) {
  COMPARE(FOR collapse(3),
          for (int k = 1; k < depth; k++) for (int j = 0; j < height; j++) for (int i = -2; i < width; i++),
          k * 100003L + j * 1009 + i)
  COMPARE(loop collapse(4),
          for (int l = 0; l < depth; l++) for (int k = 0; k < 3; k++) for (int j = 0; j < width; j++)
              for (int i = 0; i < 4; i++),
          l * 100003L + k * 1009 + j * 5 + i)
  // `reversed_ranges.c` has the other cases, which need the link step.
  if (height < 0 || width < height) return;
  COMPARE(FOR collapse(2), for (int j = 0; j < height; j++) for (int i = j; i < width; i++), j * 1009L + i)
}

static void test_unsigned(unsigned first, unsigned end, size_t width) {
  COMPARE(FOR, for (unsigned i = first; i < end; i++), i * 3L)
  COMPARE(FOR collapse(2), for (size_t j = first; j < end; j++) for (size_t i = 0; i < width; i++), j * 1009 + i)
}

/// The program's own divisions of the index, by any divisor.
static void test_divisions(int count, int divisor, long wide_divisor) {
  COMPARE(FOR, for (int i = 0; i < count; i++),
          divisor ? i / divisor * 1009L + i % divisor + i / wide_divisor + (i - 50) / divisor : i)
}

static void test_clauses(int count, int team_count, int thread_count, int is_parallel) {
#define NEST for (int j = 0; j < count; j++) for (int i = 0; i < count; i++)
  COMPARE(FOR collapse(2) num_teams(team_count) thread_limit(thread_count), NEST, j * 1009L + i)
  COMPARE(FOR collapse(2) thread_limit(96) num_threads(thread_count) if (parallel : is_parallel), NEST, j * 1009L + i)

  int i, j;
  long last = -1, sum = 0;
#pragma omp target teams distribute parallel for collapse(2) lastprivate(i, j, last) map(i, j, last) thread_limit(thread_count)
  for (j = 0; j < count; j++)
    for (i = 0; i < count; i++) last = j * 1009L + i;
  CHECK(i == count && j == count && last == (count - 1) * 1010L);
#pragma omp target teams distribute parallel for collapse(2) reduction(+ : sum) num_teams(team_count) num_threads(thread_count)
  NEST sum += j * 1009L + i;
  CHECK_EQ(sum, 1010L * count * count * (count - 1) / 2);
}

/// The host's copy of a bound does not count.
static void test_bound_on_device(void) {
  struct { int count; } bound = {5};
  int sum = 0, *counter = &sum;
#pragma omp target data map(to : bound)
  {
#pragma omp target
    bound.count = 700;
#pragma omp target teams distribute parallel for map(counter[ : 1])
    for (int i = 0; i < bound.count; i++) fetch_increment(counter);
  }
  CHECK_EQ(sum, 700);
}

int main(void) {
  actual = malloc(CELL_COUNT * sizeof *actual), expected = malloc(CELL_COUNT * sizeof *expected);
  const int steps[][3] = {{0, 0, 1}, {5, -5, 1}, {0, 1, 1}, {-40, 90, 3}, {INT_MIN + 9, INT_MIN + 60, 8}};
  for (int k = 0; k < LENGTH(steps); k++) test_steps(steps[k][0], steps[k][1], steps[k][2]);
  const int nests[][3] = {{-3, -4, 5}, {4, 0, 5}, {2, 1, -1}, {2, 1, 1}, {5, 7, 33}, {3, 16, 30}};
  for (int k = 0; k < LENGTH(nests); k++) test_nests(nests[k][0], nests[k][1], nests[k][2]);
  test_unsigned(9, 3, 4), test_unsigned(0, 300, 1), test_unsigned(UINT_MAX - 40, UINT_MAX, 17);
  test_divisions(300, 7, 1), test_divisions(300, -7, 3), test_divisions(300, 0, 0);
  test_divisions(300, 1, 1L << 32 | 3), test_divisions(300, INT_MAX, -2);
  test_clauses(19, 2, 33, 1), test_clauses(19, 11, 33, 0), test_clauses(16, 2, 128, 1), test_clauses(1, 3, 1, 1);
  test_bound_on_device();
  free(actual), free(expected);
  return check_summary();
}
