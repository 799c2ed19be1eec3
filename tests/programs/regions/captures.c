/// A region sees all its captured variables, be they none, a few or more than 64.
// spmdized: 2
#include "../support/check.h"

#define EIGHT(each, row) \
  each(row##0) each(row##1) each(row##2) each(row##3) each(row##4) each(row##5) each(row##6) each(row##7)
#define X16(each) EIGHT(each, 1) EIGHT(each, 2)
#define X32(each) X16(each) EIGHT(each, 3) EIGHT(each, 4)
#define X64(each) X32(each) EIGHT(each, 5) EIGHT(each, 6) EIGHT(each, 7) EIGHT(each, 8)
#define X96(each) X64(each) EIGHT(each, 9) EIGHT(each, 10) EIGHT(each, 11) EIGHT(each, 12)

#define DECLARE(n) int v##n = seed + n;
#define COUNT_MISMATCH(n) +(v##n != seed + n)

/// With `seed` and `ran`, a region captures two more than its list holds.
#define REGION(list)                     \
  PRAGMA(omp parallel num_threads(40)) { \
    CHECK_EQ(0 list(COUNT_MISMATCH), 0); \
    fetch_increment(&ran);               \
  }

int main(int argc, char **argv) {
  int seed = argc * 1000, ran = 0;
  X96(DECLARE)
#pragma omp target map(ran)
  REGION(X96)
  CHECK_EQ(ran, 40);

#pragma omp target map(ran)
  {
    v10 = seed + 10;
    REGION(X64)
  }
  CHECK_EQ(ran, 2 * 40);

#pragma omp target map(ran)
  {
    prevent_spmdization();
    X96(DECLARE)
    REGION(X16)
    REGION(X96)
#pragma omp parallel
    CHECK_EQ(omp_get_level(), 1);
    REGION(X32)
#pragma omp parallel num_threads(1)
#pragma omp parallel num_threads(1)
    CHECK_EQ(0 X64(COUNT_MISMATCH), 0);
  }
  CHECK_EQ(ran, 5 * 40);

  char tiny = 'x';
  float single = 1.5f;
  double twice = -2.25;
  struct { long a[5]; } large_struct = {{1, 2, 3, 4, 5}};
#pragma omp target
  {
    prevent_spmdization();
#pragma omp parallel num_threads(40) firstprivate(tiny, single, twice, large_struct)
    {
      CHECK(tiny == 'x' && single == 1.5f && twice == -2.25 && large_struct.a[4] == 5);
      tiny++, large_struct.a[4]++;
    }
    CHECK(tiny == 'x' && large_struct.a[4] == 5);
  }
  return check_summary();
}
