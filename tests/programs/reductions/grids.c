/// A reduction over teams is exact for any number of them, in each kernel mode, launch after
/// launch.
// spmdized: 4
#include "../support/check.h"

static long get_triangular_number(long n) { return n * (n - 1) / 2; }

static void test_spmd(int teams, int size) {
  long sum = 7;
  int top = -1, trip_count = teams * size;
#pragma omp target teams distribute parallel for num_teams(teams) thread_limit(size) \
    reduction(+ : sum) reduction(max : top)
  for (int i = 0; i < trip_count; i++) sum += i, top = top > i ? top : i;
  CHECK_EQ(sum, 7 + get_triangular_number(trip_count));
  CHECK_EQ(top, trip_count - 1);
}

static void test_no_region(int teams) {
  double sum = 7;
#pragma omp target teams distribute num_teams(teams) reduction(+ : sum)
  for (int i = 0; i < teams; i++) sum += i;
  CHECK_EQ(sum, 7 + get_triangular_number(teams));
}

#define ROWS(sequential_part)                                                 \
  long sum = 7;                                                           \
  PRAGMA(omp target teams distribute num_teams(teams) reduction(+ : sum)) \
  for (int row = 0; row < teams; row++) {                                 \
    long row_sum = 0;                                                     \
    sequential_part;                                                          \
    PRAGMA(omp parallel for num_threads(size) reduction(+ : row_sum))     \
    for (int i = 0; i < 40; i++) row_sum += 40 * row + i;                 \
    sum += row_sum;                                                       \
  }                                                                       \
  CHECK_EQ(sum, 7 + get_triangular_number(40L * teams))

static void test_spmdizable(int teams, int size) { ROWS((void)0); }

static void test_generic(int teams, int size) { ROWS(prevent_spmdization()); }

/// Every team contributes, with no worksharing loop.
static void test_bare_teams(int teams) {
  int threads = 0, observed = 0;
#pragma omp target teams num_teams(teams) reduction(+ : observed)
  observed += 1;
  CHECK_EQ(observed, teams);
#pragma omp target teams num_teams(teams) reduction(+ : threads)
#pragma omp parallel num_threads(5) reduction(+ : threads)
  threads += 1;
  CHECK_EQ(threads, 5 * teams);
}

int main(void) {
  const int shapes[][2] = {{1, 1},   {1, 128}, {2, 7},    {31, 33},   {32, 32},  {33, 64},
                           {129, 45}, {3, 1000}, {1023, 3}, {1024, 32}, {1025, 1}, {3300, 33}};
  for (int k = 0; k < LENGTH(shapes); k++) {
    int teams = shapes[k][0], size = shapes[k][1];
    test_spmd(teams, size);
    test_no_region(teams);
    test_spmdizable(teams, size);
    test_generic(teams, size);
    test_bare_teams(teams);
  }
  test_spmd(10000, 2);
  return check_summary();
}
