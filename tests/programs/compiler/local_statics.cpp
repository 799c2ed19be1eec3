/// One thread initializes a function's static object, and the others wait for it.
// link step: clang leaves that unguarded on a device
// spmdized: 1
#include "../support/check.h"

static int twice(int *initializations) {
  static int inner = fetch_increment(initializations) + 21;
  return 2 * inner;
}

inline int get_static_value(int *initializations) {
  static int outer = twice(initializations);
  return outer;
}

int main() {
  int initializations = 0;
#pragma omp target teams distribute parallel for num_teams(5) map(initializations)
  for (int i = 0; i < 600; i++) CHECK_EQ(get_static_value(&initializations), 42);
  CHECK_EQ(initializations, 1);
  return check_summary();
}
