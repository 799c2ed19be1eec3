/// A detached task is complete only once its event is fulfilled: what depends on it waits until
/// then.
// spmdized: 1
#include "../support/check.h"

static void test_fulfilled_by_itself_or_its_parent(void) {
  omp_event_handle_t event = 0;
  int value = 0;
#pragma omp task detach(event) shared(value)
  value += 1, omp_fulfill_event(event);
#pragma omp taskwait
#pragma omp task detach(event) shared(value)
  value += 10;
  omp_fulfill_event(event);
#pragma omp taskwait
  CHECK_EQ(value, 11);
}

/// The dependent task is created before the event is fulfilled, by the thread that will fulfil it.
static void test_dependent_task_is_held_back(void) {
  omp_event_handle_t event = 0;
  int value = 0, late = 0, observed = -1, after = -1;
#pragma omp task detach(event) depend(out : value) shared(value)
  value = 1;
#pragma omp task depend(in : value) depend(out : observed) shared(value, late, observed)
  observed = value + late;
#pragma omp task depend(in : observed) shared(observed, after)
  after = observed + 100;
  late = 20;
  omp_fulfill_event(event);
#pragma omp taskwait
  CHECK_EQ(observed, 21);
  CHECK_EQ(after, 121);
}

static void test_fulfilled_by_a_later_task(void) {
  omp_event_handle_t event = 0;
  int value = 0, late = 0, observed = -1;
#pragma omp taskgroup
  {
#pragma omp task detach(event) depend(out : value) shared(value)
    value = 1;
#pragma omp task depend(in : value) shared(value, late, observed)
    observed = value + late;
#pragma omp task shared(late)
    late = 5, omp_fulfill_event(event);
  }
  CHECK_EQ(observed, 6);
}

/// `helper` fulfils an event of thread 0, which waits in a taskwait or at the barrier.
static void test_fulfilled_by_another_thread(int helper, int use_taskwait) {
  omp_event_handle_t shared_event = 0;
  int ready = 0, late = 0, value = 0, observed = -1;
#pragma omp target parallel num_threads(40) map(alloc : shared_event) map(ready, late, value, observed)
  {
    if (omp_get_thread_num() == 0) {
      omp_event_handle_t event = 0;
#pragma omp task detach(event) depend(out : value)
      value = 1;
#pragma omp task depend(in : value)
      observed = value + late;
      shared_event = event;
#pragma omp flush
      fetch_increment(&ready);
      if (use_taskwait) {
#pragma omp taskwait
        CHECK_EQ(observed, 8);
      }
    } else if (omp_get_thread_num() == helper) {
      while (!__atomic_load_n(&ready, __ATOMIC_RELAXED)) {}
#pragma omp flush
      for (int pause = 0; pause < 50; pause++) make_opaque(pause);
      late = 7;
      omp_fulfill_event(shared_event);
    }
#pragma omp barrier
    CHECK_EQ(observed, 8);
  }
}

int main(void) {
#pragma omp target parallel num_threads(35)
  test_fulfilled_by_itself_or_its_parent(), test_dependent_task_is_held_back(), test_fulfilled_by_a_later_task();
#ifndef ALLOW_HOST // The host library runs a single thread's tasks immediately, ignoring dependences.
#pragma omp target
  test_fulfilled_by_itself_or_its_parent(), test_dependent_task_is_held_back(), test_fulfilled_by_a_later_task();
#endif
  for (int use_taskwait = 0; use_taskwait < 2; use_taskwait++) {
    test_fulfilled_by_another_thread(1, use_taskwait);
    test_fulfilled_by_another_thread(39, use_taskwait);
  }
  return check_summary();
}
