/// A team array of nearly all of a block's static shared memory, in a kernel whose runtime state
/// needs shared memory too.
#include "../support/check.h"

enum { CELLS = 12200 };

#pragma omp begin declare target
/// It keeps the runtime's state out of registers.
__attribute__((noinline)) static void fill_tile(int *tile) {
#pragma omp for schedule(dynamic, 64)
  for (int i = 0; i < CELLS; i++) tile[i] = i + omp_get_level();
}
#pragma omp end declare target

int main(void) {
  int last = 0;
#pragma omp target teams num_teams(1) map(last)
  {
    int tile[CELLS];
#pragma omp parallel
    fill_tile(tile);
    last = tile[CELLS - 1];
  }
  CHECK_EQ(last, CELLS);
  return check_summary();
}
