/// No worksharing loop waits for a thread that has yet to reach it, and a dynamic or guided one
/// reserves no iteration for it, whichever loops came before.
#include "../support/check.h"

enum { COUNT = 200, THREADS = 45, MAX_POLLS = 2000000 };

#pragma omp begin declare target
/// In `thread`: waits until `counter` is at least `expected`.
static void wait_in_thread(int thread, int *counter, int expected) {
  if (omp_get_thread_num() != thread) return;
  for (int poll = 0; poll < MAX_POLLS && __atomic_load_n(counter, __ATOMIC_RELAXED) < expected; poll++) {}
  CHECK(__atomic_load_n(counter, __ATOMIC_RELAXED) >= expected);
}

static void run_loops(int late_thread, int *completed) {
  wait_in_thread(late_thread, &completed[0], COUNT);
#pragma omp for schedule(dynamic)
  for (int i = 0; i < COUNT; i++) fetch_increment(&completed[0]);

  wait_in_thread(late_thread, &completed[2], COUNT);
#pragma omp for schedule(guided) nowait
  for (int i = 0; i < COUNT; i++) fetch_increment(&completed[1]);
#pragma omp for schedule(dynamic, 3) ordered
  for (int i = 0; i < COUNT; i++) {
#pragma omp ordered
    CHECK_EQ(fetch_increment(&completed[2]), i);
  }

  wait_in_thread(late_thread, &completed[3], COUNT);
#pragma omp for schedule(dynamic) ordered(1)
  for (int i = 0; i < COUNT; i++) {
#pragma omp ordered depend(sink : i - 1)
    CHECK_EQ(fetch_increment(&completed[3]), i);
#pragma omp ordered depend(source)
  }

  // More loops than the runtime has counters, with threads in different ones at a time.
  for (int round = 0; round < 40; round++) {
#pragma omp for schedule(dynamic) nowait
    for (int i = 0; i < round; i++) fetch_increment(&completed[4]);
  }
}
#pragma omp end declare target

int main(void) {
  for (int late_thread = 0; late_thread < THREADS; late_thread += THREADS - 1) {
    int completed[2][5] = {{0}};
#pragma omp target parallel num_threads(THREADS) map(completed)
    run_loops(late_thread, completed[0]);
#pragma omp target map(completed)
    {
      prevent_spmdization();
#pragma omp parallel num_threads(THREADS)
      run_loops(late_thread, completed[1]);
    }
    for (int k = 0; k < 2; k++) CHECK(completed[k][1] == COUNT && completed[k][4] == 780);
  }
  return check_summary();
}
