/// Arrays, array sections and user-defined reductions, up to 2 KB.
// spmdized: 1
#include "../support/check.h"

struct best {
  double value;
  int index;
};

static struct best select_best(struct best a, struct best b) {
  return a.value > b.value || (a.value == b.value && a.index < b.index) ? a : b;
}

#pragma omp declare reduction(best : struct best : omp_out = select_best(omp_out, omp_in)) \
    initializer(omp_priv = omp_orig)

enum { TRIPS = 700 };

static void test_user_defined(int teams, int size) {
  struct best best = {-1e9, -1};
#pragma omp target teams distribute parallel for num_teams(teams) thread_limit(size) reduction(best : best)
  for (int i = 0; i < TRIPS; i++) {
    best = select_best(best, (struct best){-5 - (i + 13) % 100, i});
  }
  CHECK(best.value == -5);
  CHECK_EQ(best.index, 87);
}

static void test_arrays(int teams, int size) {
  short six[6] = {1, 1, 1, 1, 1, 1};
  char one = 0;
  int section[10] = {0};
  double square[2][2] = {{0}};
#pragma omp target teams distribute parallel for num_teams(teams) thread_limit(size) \
    reduction(+ : six, one, square)
  for (int i = 0; i < TRIPS; i++) six[i % 6] += 2, one += i < 100, square[i % 2][i / 2 % 2] += 0.5;
  CHECK(six[0] == 235 && six[3] == 235 && six[5] == 233);
  CHECK_EQ(one, 100);
  CHECK(square[0][0] == 87.5 && square[1][1] == 87.5);

#pragma omp target teams distribute parallel for num_teams(teams) thread_limit(size) \
    reduction(max : section[0 : 7]) map(section)
  for (int i = 0; i < TRIPS; i++) section[i % 7] = section[i % 7] > i ? section[i % 7] : i;
  for (int k = 0; k < 10; k++) CHECK_EQ(section[k], k < 7 ? TRIPS - 7 + k : 0);
}

static void test_histogram(int teams, int size) {
  enum { BINS = 256 };
  long bins[BINS] = {0};
#pragma omp target teams distribute parallel for num_teams(teams) thread_limit(size) reduction(+ : bins)
  for (int i = 0; i < TRIPS; i++) bins[i % BINS] += 1;
#pragma omp target teams distribute num_teams(teams) reduction(+ : bins)
  for (int row = 0; row < 2; row++) {
    prevent_spmdization();
#pragma omp parallel for num_threads(size) reduction(+ : bins)
    for (int i = 0; i < BINS; i++) bins[i] += 100;
  }
  for (int k = 0; k < BINS; k++) CHECK_EQ(bins[k], 202 + (k < TRIPS % BINS));
}

int main(void) {
  const int shapes[][2] = {{1, 1}, {1, 45}, {2, 7}, {5, 64}, {37, 33}};
  for (int k = 0; k < LENGTH(shapes); k++) {
    test_user_defined(shapes[k][0], shapes[k][1]);
    test_arrays(shapes[k][0], shapes[k][1]);
    if (k != 4) test_histogram(shapes[k][0], shapes[k][1]);
  }
  return check_summary();
}
