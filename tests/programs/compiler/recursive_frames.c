/// The optimizer moves a globalized variable to static shared memory, even in a recursive routine.
// link step: it keeps such variables on the data-sharing stack
// spmdized: 1
#include "../support/check.h"

static long count_leaves(int depth) {
  if (depth == 0) return 1;
  long halves[2];
  halves[0] = count_leaves(depth - 1) + depth;
  halves[1] = count_leaves(depth - 1);
#pragma omp parallel for
  for (int i = 0; i < 2; i++) halves[i] *= 2;
  return halves[0] + halves[1];
}

int main(int argc, char **argv) {
  long actual;
#pragma omp target map(from : actual)
  actual = count_leaves(argc + 2);
  CHECK_EQ(actual, 118);
  return check_summary();
}
