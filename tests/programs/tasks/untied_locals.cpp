/// The variables of an untied task live through its scheduling points, and each is destroyed once.
// link step: it keeps the task's parts in one call
// spmdized: 1
#include "../support/check.h"

struct Counted {
  int *alive, value = 0;
  explicit Counted(int *alive) : alive(alive) { ++*alive; }
  Counted(const Counted &other) : alive(other.alive), value(other.value) { ++*alive; }
  ~Counted() { --*alive; }
};

static void run(int thread_num, bool is_deferred) {
  int alive = 0, result = 0;
  {
    Counted given(&alive), unused(&alive);
    given.value = thread_num;
#pragma omp task untied firstprivate(given, unused) shared(alive, result) if (is_deferred)
    {
      int sum = make_opaque(given.value), steps[3] = {1, 10, 100};
      Counted local(given), pair[2] = {given, given};
#pragma omp task shared(sum)
      sum += 1000;
#pragma omp taskwait
      for (int i = 0; i < 3; i++) {
#pragma omp taskyield
        sum += steps[i];
      }
      CHECK_EQ(alive, 7);
      result = sum + local.value + pair[1].value;
    }
#pragma omp taskwait
  }
  CHECK_EQ(result, 3 * thread_num + 1111);
  CHECK_EQ(alive, 0);
}

int main() {
#pragma omp target parallel num_threads(34)
  run(omp_get_thread_num(), omp_get_thread_num() % 2);
#pragma omp target
  run(5, true);
  return check_summary();
}
