// Recursion that needs several times the driver's default stack of 1 KiB.
#include <stdio.h>

int sum_below(int limit);

static int descend(int depth) {
  volatile int frame[32];
  frame[depth % 32] = depth;
  return depth == 0 ? 0 : descend(depth - 1) + frame[depth % 32];
}

int main(void) {
  int total = 0;
#pragma omp target map(from : total)
  total = descend(40);
  printf("%d, sum %d\n", total, sum_below(100));
}
