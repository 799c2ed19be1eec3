/// A taskloop covers its range in tasks of the requested size, and task reductions are exact.
// spmdized: 2
#include "../support/check.h"

enum { TRIPS = 53 };

/// Each task counts its iterations in its own copy of `index_in_task`, so a zero marks where a task
/// starts.
#define TASKLOOP(...)                                                                                   \
  {                                                                                                     \
    int index_in_task = 0, last = -1;                                                                   \
    PRAGMA(omp taskloop firstprivate(index_in_task) lastprivate(last) shared(task_indices) __VA_ARGS__) \
    for (int i = 0; i < TRIPS; i++) task_indices[i] = index_in_task++, last = i;                        \
    CHECK_EQ(last, TRIPS - 1);                                                                          \
    tasks = measure(task_indices, &shortest, &longest);                                                 \
  }

static int measure(const int *task_indices, int *shortest, int *longest) {
  int tasks = 0;
  *shortest = TRIPS, *longest = 0;
  for (int i = 0; i < TRIPS; i++) {
    if (i + 1 < TRIPS && task_indices[i + 1]) continue;
    tasks++;
    if (task_indices[i] + 1 < *shortest) *shortest = task_indices[i] + 1;
    if (task_indices[i] + 1 > *longest) *longest = task_indices[i] + 1;
  }
  return tasks;
}

static void test_task_sizes(void) {
  int task_indices[TRIPS], tasks, shortest, longest;
  TASKLOOP(grainsize(10))
  CHECK(shortest >= 10 && longest < 20);
  TASKLOOP(grainsize(100))
  CHECK_EQ(tasks, 1);
  TASKLOOP(num_tasks(7) if (0))
  CHECK_EQ(tasks, 7);
  TASKLOOP(num_tasks(100) untied)
  CHECK_EQ(tasks, TRIPS);
#if __clang_major__ > 19
  TASKLOOP(grainsize(strict : 10))
  CHECK(tasks == 6 && longest == 10 && shortest == 3);
  TASKLOOP(num_tasks(strict : 4))
  CHECK(tasks == 4 && longest == 14 && shortest == 13);
#endif
}

static void test_loop_forms(void) {
  int ran = 0;
#pragma omp taskloop shared(ran) nogroup
  for (long i = 40; i > -2; i -= 3) fetch_increment(&ran);
#pragma omp taskwait
  CHECK_EQ(ran, 14);
#pragma omp taskloop simd collapse(2) shared(ran) num_tasks(3)
  for (unsigned row = 0; row < 3; row++)
    for (int column = 0; column < 5; column++) fetch_increment(&ran);
  CHECK_EQ(ran, 29);
  int none = make_opaque(0);
#pragma omp taskloop shared(ran) grainsize(2)
  for (int i = 0; i < none; i++) fetch_increment(&ran);
  CHECK_EQ(ran, 29);
}

static void test_task_reductions(void) {
  long sum = 5, product = 2;
  int top = -9, bins[3] = {1, 1, 1};
#pragma omp taskgroup task_reduction(+ : sum) task_reduction(* : product)
  for (int k = 1; k <= 4; k++) {
#pragma omp task in_reduction(+ : sum) in_reduction(* : product)
    {
      sum += k, product *= k;
#pragma omp task in_reduction(+ : sum)
      sum += 100;
    }
  }
  CHECK_EQ(sum, 415);
  CHECK_EQ(product, 48);
#pragma omp taskloop reduction(max : top) reduction(+ : bins) num_tasks(4)
  for (int i = 0; i < 30; i++) top = top > -1 - i ? top : -1 - i, bins[i % 3] += 1;
  CHECK_EQ(top, -1);
  CHECK_EQ(bins[2], 11);
#pragma omp taskgroup task_reduction(+ : sum)
#pragma omp taskloop in_reduction(+ : sum) grainsize(3)
  for (int i = 0; i < 10; i++) sum += i;
  CHECK_EQ(sum, 460);
}

static void test_task_modifier(int size) {
  long sum = 1;
#pragma omp target map(sum)
  {
#pragma omp parallel num_threads(size) reduction(task, + : sum)
    {
      sum += 1;
#pragma omp task in_reduction(+ : sum)
      sum += 10;
    }
#pragma omp parallel for num_threads(size) reduction(task, + : sum)
    for (int i = 0; i < 100; i++) {
#pragma omp task in_reduction(+ : sum)
      sum += i;
    }
  }
  CHECK_EQ(sum, 1 + 11 * size + 4950);
}

int main(void) {
#pragma omp target
  test_task_sizes(), test_loop_forms(), test_task_reductions();
#pragma omp target parallel num_threads(35)
  if (omp_get_thread_num() % 2) test_task_sizes();
  else test_loop_forms(), test_task_reductions();
  test_task_modifier(1);
  test_task_modifier(45);
  return check_summary();
}
