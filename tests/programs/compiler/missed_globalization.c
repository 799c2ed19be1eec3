/// clang leaves some variables on the main thread's stack although a region uses them: a struct
/// that is passed by value, and the locals of a task.
// link step: it globalizes the struct
// spmdized: 1
#include "../support/check.h"

struct table {
  int entries[8];
};

__attribute__((noinline)) static void test_by_value(struct table table) {
#pragma omp parallel num_threads(40)
  CHECK_EQ(table.entries[omp_get_thread_num() % 8], omp_get_thread_num() % 8 + 1);
#pragma omp parallel for firstprivate(table)
  for (int i = 0; i < 8; i++) CHECK_EQ(table.entries[i], i + 1);
#pragma omp parallel for
  for (int i = 0; i < 8; i++) table.entries[i] *= 2;
  CHECK_EQ(table.entries[7], 16);
}

static void test_task_locals(int seed) {
#pragma omp taskloop num_tasks(2) firstprivate(seed)
  for (int part = 0; part < 2; part++) {
    int squares[50], sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < 50; i++) squares[i] = i * i + seed, sum += part;
    CHECK_EQ(squares[49], 49 * 49 + seed);
    CHECK_EQ(sum, 50 * part);
  }
}

int main(void) {
#pragma omp target
  {
    prevent_spmdization();
    struct table table;
    for (int i = 0; i < 8; i++) table.entries[i] = i + 1;
    test_by_value(table);
    CHECK_EQ(table.entries[7], 8);
    test_task_locals(make_opaque(3));
  }
  return check_summary();
}
