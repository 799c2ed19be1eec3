/// lastprivate(conditional:) gives the last assignment of the current launch, for a type wider than
/// 64 bits too.
// link step: clang keeps one state for the whole program
// spmdized: 1
#include "../support/check.h"

static long find_last_multiple(int trip_count) {
  __int128 last = 0;
#pragma omp target parallel for lastprivate(conditional : last) map(tofrom : last)
  for (int i = 0; i < trip_count; i++)
    if (i % 20 == 0) last = i;
  return last;
}

/// Two loops over one variable, and an array that is copied out before it.
static void test_complex(int trip_count) {
  double _Complex last = 0;
  int pair[2];
#pragma omp target parallel map(last, pair)
  {
#pragma omp for lastprivate(pair) lastprivate(conditional : last)
    for (int i = 0; i < trip_count; i++) {
      pair[0] = pair[1] = i;
      if (i % 20 == 0) last = __builtin_complex(1.0 * i, -1.0 * i);
    }
    CHECK(__real__ last == (trip_count - 1) / 20 * 20 && __imag__ last == -__real__ last);
    CHECK_EQ(pair[1], trip_count - 1);
#pragma omp barrier
#pragma omp for lastprivate(conditional : last)
    for (int i = 0; i < trip_count; i++)
      if (i == 3) last = 5;
    CHECK(last == 5);
  }
}

int main(void) {
  test_complex(300);
  test_complex(50);
  CHECK_EQ(find_last_multiple(300), 280);
  CHECK_EQ(find_last_multiple(50), 40);
  return check_summary();
}
