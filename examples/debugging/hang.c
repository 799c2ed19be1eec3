// Fills a small table under a lock. It hangs, unless it is built with -DFIXED.
#include <omp.h>
#include <stdio.h>

enum { CAPACITY = 40 };

static void insert(omp_lock_t *lock, int *table, int *used, int value) {
  omp_set_lock(lock);
  if (*used == CAPACITY) {
#ifdef FIXED
    omp_unset_lock(lock);
#endif
    return;
  }
  table[(*used)++] = value;
  omp_unset_lock(lock);
}

int main(void) {
  int table[CAPACITY], used = 0;
#pragma omp target map(from : table) map(tofrom : used)
  {
    omp_lock_t lock;
    omp_init_lock(&lock);
#pragma omp parallel for num_threads(64)
    for (int i = 0; i < 64; i++)
      insert(&lock, table, &used, i);
    omp_destroy_lock(&lock);
  }
  printf("%d entries\n", used);
}
