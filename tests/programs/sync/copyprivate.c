/// copyprivate reaches every thread: scalars of each width, structs, and an array of 16 KB.
// spmdized: 2
#include "../support/check.h"

struct shared {
  int rounds;
};

struct mixed {
  char tag;
  double weight;
  short pair[2];
};

static void test_scalars(struct shared *shared) {
  for (int round = 1; round <= 3; round++) {
    char tiny = 0;
    short small = 0;
    double real = 0;
    int *where = NULL;
    struct mixed mixed = {0};
#pragma omp single copyprivate(tiny, real, small, mixed, where)
    {
      int n = ++shared->rounds;
      tiny = n, small = -300 * n, real = n / 4.0, where = &shared->rounds;
      mixed = (struct mixed){'a' + n, n * 1.5, {n, -n}};
    }
    CHECK_EQ(tiny, round);
    CHECK_EQ(small, -300 * round);
    CHECK(real == round / 4.0 && where == &shared->rounds);
    CHECK(mixed.tag == 'a' + round && mixed.weight == round * 1.5 && mixed.pair[1] == -round);
  }
}

static void test_in_team(struct shared *shared) { test_scalars(shared); }

#include "../support/every_team.h"

static void test_large_array(int size) {
  enum { LONG = 2000 };
#pragma omp target teams num_teams(2)
#pragma omp parallel num_threads(size)
  {
    double table[LONG];
    int team = omp_get_team_num(), guard = 5, error_count = 0;
    table[0] = table[LONG - 1] = -1;
#pragma omp single copyprivate(table, guard)
    {
      for (int i = 0; i < LONG; i++) table[i] = i + team;
      guard = 6;
    }
    for (int i = 0; i < LONG; i++) error_count += table[i] != i + team;
    CHECK_EQ(error_count, 0);
    CHECK_EQ(guard, 6);
  }
}

int main(void) {
  run_in_every_team();
  test_large_array(2);
  test_large_array(45);
  return check_summary();
}
