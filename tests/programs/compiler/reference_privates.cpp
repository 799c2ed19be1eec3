/// A team's private copy of a reference or a data member has the size and the value of the object.
// link step: clang allocates the size of a pointer for the copy
#include "../support/check.h"

struct Triple {
  long values[3];
};

static void test_references(Triple &scratch, Triple &last, long (&table)[40]) {
#pragma omp target teams num_teams(2) private(scratch) firstprivate(table)
  {
    scratch.values[2] = table[39];
#pragma omp parallel
#pragma omp single
    scratch.values[2] += ++table[38];
    CHECK_EQ(scratch.values[2], 8);
  }
#pragma omp target teams distribute parallel for lastprivate(last)
  for (int i = 0; i < 10; i++) last = {i, i, 2 * i};
  CHECK_EQ(last.values[2], 18);
}

struct Solver {
  Triple last = {};
  long row[3] = {}, column[3] = {};
  float scale = 2.5;

  void test_members() {
#pragma omp target teams distribute parallel for lastprivate(last)
    for (int i = 0; i < 10; i++) last = {i, i, 3 * i};
    CHECK_EQ(last.values[2], 27);
#pragma omp target teams map(row)
#pragma omp distribute lastprivate(row)
    for (int i = 0; i < 10; i++) row[2] = i;
    CHECK_EQ(row[2], 9);
#pragma omp target teams distribute lastprivate(column)
    for (int i = 0; i < 10; i++) column[2] = i;
    CHECK_EQ(column[2], 9);
#pragma omp target teams distribute firstprivate(scale)
    for (int i = 0; i < 2; i++) {
#pragma omp parallel
      CHECK(scale == 2.5);
    }
  }
};

int main() {
  Triple scratch, last = {};
  long table[40] = {};
  table[39] = 7;
  test_references(scratch, last, table);
  Solver().test_members();
  return check_summary();
}
