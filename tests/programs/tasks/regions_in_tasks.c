/// A region in a task that only the runtime calls is nested, though the compiler sees no nesting.
// spmdized: 1
#include "../support/check.h"

int main(void) {
  int ran[2][8] = {{0}}, levels = 0;
#pragma omp target parallel num_threads(8) map(ran, levels)
  {
    int thread_num = omp_get_thread_num();
    CHECK(!omp_is_initial_device());
    if (thread_num % 2) {
#pragma omp taskloop
      for (int i = 0; i < 2; i++)
#pragma omp parallel
      {
        ran[i][thread_num]++;
#pragma omp atomic
        levels += omp_get_level();
      }
    }
  }
  for (int i = 0; i < 16; i++) CHECK(ran[i / 8][i % 8] == i % 2);
  CHECK(levels == 16);
  return check_summary();
}
