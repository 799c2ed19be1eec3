/// A host pointer to a `declare target indirect` function calls the device's version, and a device
/// pointer still calls its own function.
// flags: -fopenmp-version=51
// link step: clang never translates the pointer
#include "../support/check.h"

int square(int value) { return value * value; }
int negate(int value) { return -value; }
#pragma omp declare target to(square, negate) indirect

static int add_one(int value) { return value + 1; }

static int sum_transformed(int (*transform)(int)) {
  int total = 0;
#pragma omp target teams distribute parallel for reduction(+ : total) firstprivate(transform)
  for (int i = 1; i <= 100; i++) {
    int (*volatile device_function)(int) = add_one;
    total += device_function(transform(i));
  }
  return total;
}

int main(void) {
  CHECK_EQ(sum_transformed(square), 338350 + 100);
  CHECK_EQ(sum_transformed(negate), -5050 + 100);
  return check_summary();
}
