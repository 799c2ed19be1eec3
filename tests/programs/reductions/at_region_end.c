/// A reduction that ends a region gives every thread of the sequential part its result, whatever the
/// size of the team, and if the loop has no iteration.
// spmdized: 1
#include "../support/check.h"

enum { ROWS = 12 };

static void test_rows(int limit, int threads, int is_generic) {
  long results[ROWS][3];
#define ROW_LOOP(prologue)                                                                       \
  PRAGMA(omp target teams distribute num_teams(3) thread_limit(limit) map(from : results))       \
  for (int row = 0; row < ROWS; row++) {                                                         \
    prologue;                                                                                    \
    const int columns = row % 3 * 130;                                                           \
    double sum = row;                                                                            \
    float peak = -1;                                                                             \
    char parity = 1;                                                                             \
    PRAGMA(omp parallel for num_threads(threads) if (row != 4) reduction(+ : sum)                \
               reduction(max : peak) reduction(^ : parity))                                      \
    for (int i = 0; i < columns; i++) sum += i, peak = peak > i ? peak : i, parity ^= i == 77;   \
    int above = 0;                                                                               \
    PRAGMA(omp parallel for reduction(+ : above))                                                \
    for (int i = 0; i < 200; i++) above += i > peak;                                             \
    results[row][0] = sum, results[row][1] = above, results[row][2] = parity;                    \
  }
  if (is_generic) {
    ROW_LOOP(prevent_spmdization())
  } else {
    ROW_LOOP()
  }
  for (int row = 0; row < ROWS; row++) {
    const int columns = row % 3 * 130;
    CHECK_EQ(results[row][0], row + columns * (columns - 1) / 2);
    CHECK_EQ(results[row][1], 200 - get_min(columns, 200));
    CHECK_EQ(results[row][2], columns == 0);
  }
}

/// The variable is also a team's copy in a reduction across teams.
static void test_across_teams(int threads) {
  long sum = 5;
  int peak = 0;
#pragma omp target teams distribute num_teams(5) thread_limit(threads) reduction(+ : sum) reduction(max : peak)
  for (int row = 0; row < ROWS; row++) {
    sum += row;
#pragma omp parallel for reduction(+ : sum) reduction(max : peak)
    for (int i = 0; i < 100; i++) sum += i, peak = peak > i + row ? peak : i + row;
  }
  CHECK(sum == 5 + ROWS * (ROWS - 1) / 2 + ROWS * 4950 && peak == 98 + ROWS);
}

/// The region reads the results, so this reduction completes inside it, several times in a row.
static void test_inside_region(int threads) {
#pragma omp target teams num_teams(2) thread_limit(256)
  {
    long sum = 0;
    short count = 0;
#pragma omp parallel num_threads(threads)
    {
      for (int round = 0; round < 3; round++) {
#pragma omp for reduction(+ : sum, count) nowait
        for (int i = 0; i < 300; i++) sum += i, count++;
      }
#pragma omp barrier
      CHECK(sum == 3 * 300 * 299 / 2 && count == 900);
    }
  }
}

int main(void) {
  const int teams[][2] = {{1, 1}, {20, 20}, {128, 128}, {128, 45}, {256, 200}, {512, 300}, {512, 512}};
  for (int k = 0; k < LENGTH(teams); k++) {
    test_rows(teams[k][0], teams[k][1], 0);
    test_rows(teams[k][0], teams[k][1], 1);
    test_across_teams(teams[k][1]);
    test_inside_region(teams[k][1]);
  }
  return check_summary();
}
