/// A region that a task starts outside any other gets a whole team, which reaches the task's
/// variables.
// link step: it globalizes those variables
// spmdized: 1
#include "../support/check.h"

static void test_in_task(int size, int is_deferred) {
  int base = 3, total = 0;
#pragma omp task firstprivate(base) shared(total) if (is_deferred)
  {
    int local = 0, cells[64];
#pragma omp parallel num_threads(size)
    {
      CHECK_EQ(omp_get_num_threads(), size);
      CHECK(!omp_in_explicit_task());
      cells[omp_get_thread_num()] = base;
#pragma omp atomic
      local += base;
#pragma omp barrier
#pragma omp single
      base++;
    }
    CHECK(omp_in_explicit_task());
    total = local + cells[size - 1] + base;
  }
#pragma omp taskwait
  CHECK_EQ(total, 3 * size + 3 + 4);
}

static void test_in_taskloop(int size) {
  int total = 0;
#pragma omp taskloop reduction(+ : total) num_tasks(2)
  for (int i = 1; i <= 3; i++) {
#pragma omp parallel num_threads(size) reduction(+ : total)
    total += i;
  }
  CHECK_EQ(total, 6 * size);
}

int main(void) {
#pragma omp target teams num_teams(2)
  for (int size = 7; size <= 64; size += 19) {
    test_in_task(size, 1);
    test_in_task(size, 0);
    test_in_taskloop(size);
  }
  return check_summary();
}
