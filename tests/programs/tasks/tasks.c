/// Explicit tasks of each kind run once, with their own data, in an order that their dependences
/// allow.
// spmdized: 2
#include "../support/check.h"

struct shared {
  int ran, chain, parts[3], grandchildren;
};

static void test_every_thread_spawns(struct shared *shared) {
  int thread_num = omp_get_thread_num(), size = omp_get_num_threads(), level = omp_get_level(), local_value = 0;
  CHECK_EQ(omp_in_explicit_task(), 0);
  for (int k = 0; k <= thread_num % 3; k++) {
    long payload[6] = {thread_num, k, 0, 0, 0, thread_num + k};
#pragma omp task firstprivate(payload) shared(local_value) priority(k) mergeable affinity(payload[0 : 2])
    {
      CHECK_EQ(payload[5], payload[0] + payload[1]);
      CHECK_EQ(omp_in_explicit_task(), 1);
      CHECK_EQ(omp_in_final(), 0);
      CHECK_EQ(omp_get_num_threads(), size);
      CHECK_EQ(omp_get_level(), level);
      fetch_increment(&local_value);
    }
  }
#pragma omp taskwait
  CHECK_EQ(local_value, thread_num % 3 + 1);
#pragma omp task
  fetch_increment(&shared->ran);
#pragma omp barrier
  CHECK_EQ(shared->ran, size);
}

static void test_undeferred_and_final(void) {
  int thread_num = omp_get_thread_num(), value = 0;
#pragma omp task if (0) shared(value)
  value = omp_in_explicit_task() + 2 * omp_in_final();
  CHECK_EQ(value, 1);
#pragma omp task final(thread_num % 2) shared(value)
  {
    CHECK_EQ(omp_in_final(), thread_num % 2);
#pragma omp task shared(value)
    value = 10 + omp_in_final();
    if (thread_num % 2) CHECK_EQ(value, 11);
#pragma omp taskwait
  }
#pragma omp taskwait
  CHECK_EQ(value, 10 + thread_num % 2);
  CHECK_EQ(omp_in_final(), 0);
}

/// Each scheduling point splits an untied task into parts that share its private data.
static void test_untied(void) {
  int result = 0, seed = omp_get_thread_num(), child = 0;
#pragma omp task untied shared(result) firstprivate(seed, child)
  {
    seed += 1;
#pragma omp taskyield
#pragma omp task shared(child)
    child = 100;
#pragma omp taskwait
    result = 2 * seed + child;
  }
#pragma omp taskwait
  CHECK_EQ(result, 2 * seed + 102);
}

static void test_dependences(struct shared *shared) {
#pragma omp single
  {
#pragma omp task depend(out : shared->chain)
    shared->chain = 3;
    for (int k = 0; k < 3; k++) {
#pragma omp task depend(in : shared->chain) depend(out : shared->parts[k])
      shared->parts[k] = shared->chain * (k + 1);
    }
#pragma omp task depend(in : shared->parts[0], shared->parts[1], shared->parts[2]) \
    depend(inout : shared->chain)
    shared->chain = shared->parts[0] + shared->parts[1] + shared->parts[2];
    for (int k = 0; k < 2; k++) {
#pragma omp task depend(mutexinoutset : shared->chain)
      shared->chain += 1;
    }
#pragma omp task if (0) depend(inout : shared->chain)
    shared->chain *= 2;
#pragma omp taskwait depend(in : shared->chain)
    CHECK_EQ(shared->chain, 40);
#pragma omp taskgroup
    {
#pragma omp task
#pragma omp task
      fetch_increment(&shared->grandchildren);
    }
    CHECK_EQ(shared->grandchildren, 1);
  }
}

static void test_in_team(struct shared *shared) {
  test_every_thread_spawns(shared);
  test_undeferred_and_final();
  test_untied();
  test_dependences(shared);
}

#include "../support/every_team.h"

static int fibonacci(int n) {
  if (n < 2) return n;
  int a, b;
#pragma omp task shared(a)
  a = fibonacci(n - 1);
#pragma omp task shared(b) final(n < 4)
  b = fibonacci(n - 2);
#pragma omp taskwait
  return a + b;
}

static void test_recursion_and_regions(void) {
#pragma omp target parallel num_threads(33)
  {
    const int expected_values[] = {0, 1, 1, 2, 3, 5, 8, 13};
    CHECK_EQ(fibonacci(omp_get_thread_num() % 8), expected_values[omp_get_thread_num() % 8]);
  }
#pragma omp target
  {
    // The team's size depends on the link step: teams_in_tasks.c checks it.
    int ran = 0, size = 0;
#pragma omp task shared(ran, size)
#pragma omp parallel num_threads(45)
    {
      CHECK_EQ(omp_in_explicit_task(), 0);
      if (fetch_increment(&ran) == 0) size = omp_get_num_threads();
    }
#pragma omp taskwait
    CHECK(ran == size && (size == 45 || size == 1));
    CHECK_EQ(omp_in_explicit_task(), 0);
  }
}

int main(void) {
  run_in_every_team();
  test_recursion_and_regions();
  return check_summary();
}
