/// A non-rectangular nest skips the inner ranges that are reversed, even if all are.
// link step: clang's count of their iterations wraps around
#include "../support/check.h"

#define COMPARE(directive, nest)                    \
  {                                                 \
    long expected = 0, actual = 0;                  \
    nest expected += 1 + j * 100L + i * 10000L;     \
    PRAGMA(omp directive collapse(2) reduction(+ : actual)) \
    nest actual += 1 + j * 100L + i * 10000L;       \
    CHECK_EQ(actual, expected);                     \
  }
#define COMBINED target teams distribute parallel for

int main(void) {
  for (int width = -3; width < 6; width += 2) {
    int height = make_opaque(4);
    unsigned end = width + 3;
    COMPARE(COMBINED, for (int j = 0; j < height; j++) for (int i = j + 1; i < width; i++))
    COMPARE(COMBINED, for (int j = 0; j < height; j++) for (int i = width + 5; i <= j; i++))
    COMPARE(COMBINED, for (int j = 0; j < height; j++) for (int i = width; i > j; i--))
    COMPARE(target parallel for, for (unsigned j = 3; j < 6; j++) for (unsigned i = j; i < end; i++))
  }
  return check_summary();
}
