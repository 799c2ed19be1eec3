// Calls an orphaned loop in another file, which must see this file's team.
#include <omp.h>
#include <stdio.h>

void record_owners(int *owner, int count);
#pragma omp declare target(record_owners)
int sum_below(int limit);

int main(void) {
  enum { THREADS = 48, COUNT = 2 * THREADS };
  int owner[COUNT] = {0}, mismatch_count = 0;
#pragma omp target parallel num_threads(THREADS) map(tofrom : owner)
  record_owners(owner, COUNT);
  for (int i = 0; i < COUNT; i++)
    mismatch_count += owner[i] != 1 + i / 2;
  printf("%d wrong, sum %d\n", mismatch_count, sum_below(100));
}
