// Several threads run loops of regions at once, on a table that they map and unmap among them.
#include <assert.h>

enum { THREAD_COUNT = 4, STEP_COUNT = 50, N = 32 };

int main(void) {
  int table[N];
  for (int i = 0; i < N; i++) table[i] = i;
#pragma omp parallel num_threads(THREAD_COUNT)
  for (int round = 0; round < 4; round++) {
    int sums[N] = {0};
#pragma omp target data map(sums) map(to : table)
    for (int step = 0; step < STEP_COUNT; step++) {
      int increments[N];
      for (int i = 0; i < N; i++) increments[i] = step;
#pragma omp target data map(to : increments)
#pragma omp target parallel for num_threads(N)
      for (int i = 0; i < N; i++) sums[i] += table[i] + increments[i];
    }
    for (int i = 0; i < N; i++) assert(sums[i] == STEP_COUNT * i + STEP_COUNT * (STEP_COUNT - 1) / 2);
  }
}
