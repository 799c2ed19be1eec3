/// With cancellation off, which is the default, cancel requests and points change nothing.
// spmdized: 1
#include "../support/check.h"

int main(void) {
  int finished = 0, iterations = 0, sections = 0, tasks = 0;
#pragma omp target parallel num_threads(45) map(finished, iterations, sections, tasks)
  {
    CHECK_EQ(omp_get_cancellation(), 0);
#pragma omp cancel parallel if (omp_get_thread_num() == 3)
#pragma omp cancellation point parallel
#pragma omp for schedule(dynamic, 2)
    for (int i = 0; i < 100; i++) {
#pragma omp cancel for if (i == 5)
#pragma omp cancellation point for
      fetch_increment(&iterations);
    }
    CHECK_EQ(iterations, 100);
#pragma omp sections
    {
#pragma omp section
      {
#pragma omp cancel sections
        fetch_increment(&sections);
      }
#pragma omp section
      {
#pragma omp cancellation point sections
        fetch_increment(&sections);
      }
    }
    CHECK_EQ(sections, 2);
#pragma omp taskgroup
    for (int k = 0; k < 2; k++) {
#pragma omp task
      {
#pragma omp cancel taskgroup
#pragma omp cancellation point taskgroup
        fetch_increment(&tasks);
      }
    }
#pragma omp barrier
    CHECK_EQ(tasks, 90);
    fetch_increment(&finished);
  }
  CHECK_EQ(finished, 45);
  return check_summary();
}
