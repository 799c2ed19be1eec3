/// Ordered regions run in iteration order under each schedule, and doacross loops keep their
/// dependences.
// spmdized: 2
#include "../support/check.h"

enum { TRIPS = 70, ROWS = 9, COLUMNS = 6 };
struct shared {
  int next[8], chain[TRIPS], grid[ROWS][COLUMNS];
};

/// Every `stride`th iteration enters the ordered region.
#define ORDERED_LOOP(next, stride, ...)   \
  PRAGMA(omp for ordered __VA_ARGS__)     \
  for (int i = 0; i < TRIPS; i++)         \
    if (i % stride == 0) {                \
      PRAGMA(omp ordered) {               \
        CHECK_EQ(next, i);                \
        next = i + stride;                \
      }                                   \
    }

static void test_ordered_regions(int *next) {
  ORDERED_LOOP(next[0], 1, schedule(static))
  ORDERED_LOOP(next[1], 1, schedule(static, 3))
  ORDERED_LOOP(next[2], 1, schedule(dynamic) nowait)
  ORDERED_LOOP(next[3], 7, schedule(dynamic, 4) nowait)
  ORDERED_LOOP(next[4], 2, schedule(guided))
  ORDERED_LOOP(next[5], 1, schedule(runtime))
  ORDERED_LOOP(next[6], 5, schedule(auto))
  for (int k = 0; k < 7; k++) CHECK_EQ(next[k], TRIPS);
#pragma omp for ordered
  for (long i = 0; i < make_opaque(0); i++) {
#pragma omp ordered
    next[7]++;
  }
  CHECK_EQ(next[7], 0);
}

static void test_doacross_chain(int *chain) {
#pragma omp for ordered(1)
  for (int i = 0; i < TRIPS; i++) {
#pragma omp ordered depend(sink : i - 1)
    chain[i] = i ? chain[i - 1] + i : 0;
#pragma omp ordered depend(source)
  }
  CHECK_EQ(chain[TRIPS - 1], TRIPS * (TRIPS - 1) / 2);
#pragma omp barrier
#pragma omp for ordered(1) schedule(dynamic, 2)
  for (long i = TRIPS - 1; i >= 0; i--) {
#pragma omp ordered depend(sink : i + 3)
    chain[i] = i + 3 < TRIPS ? chain[i + 3] + 1 : 1;
#pragma omp ordered depend(source)
  }
  for (int i = 0; i < 3; i++) CHECK_EQ(chain[i], (TRIPS - i + 2) / 3);
}

/// Counts lattice paths, so the corner is a binomial coefficient.
static void test_doacross_wavefront(int grid[ROWS][COLUMNS]) {
#pragma omp for ordered(2) schedule(static, 2)
  for (int row = 0; row < ROWS; row++)
    for (int column = 0; column < COLUMNS; column++) {
#pragma omp ordered depend(sink : row - 1, column) depend(sink : row, column - 1)
      grid[row][column] = row && column ? grid[row - 1][column] + grid[row][column - 1] : 1;
#pragma omp ordered depend(source)
    }
  CHECK_EQ(grid[ROWS - 1][COLUMNS - 1], 1287);
}

static void test_in_team(struct shared *shared) {
  test_ordered_regions(shared->next);
  test_doacross_chain(shared->chain);
  test_doacross_wavefront(shared->grid);
}

#include "../support/every_team.h"

int main(void) {
  run_in_every_team();
  return check_summary();
}
