/// `nowait` regions with dependences, and host threads that share devices and mappings.
#include "../support/check.h"

enum { N = 64, THREAD_COUNT = 4, STEP_COUNT = 6 };

/// The steps do not commute, and host tasks are among them.
static void test_dependence_chain(int device) {
  unsigned values[N], expected = 1;
  for (int i = 0; i < N; i++) values[i] = 1;
#pragma omp target enter data device(device) map(to : values) nowait depend(out : values)
  for (unsigned step = 0; step < STEP_COUNT; step++) {
#pragma omp target teams distribute parallel for device(device) nowait depend(inout : values)
    for (int i = 0; i < N; i++) values[i] = 3 * values[i] + step;
    expected = 3 * expected + step;
    if (step % 3 != 1) continue;
#pragma omp target update device(device) from(values) nowait depend(inout : values)
#pragma omp task depend(inout : values) shared(values)
    for (int i = 0; i < N; i++) values[i] ^= 5;
#pragma omp target update device(device) to(values) nowait depend(inout : values)
    expected ^= 5;
  }
#pragma omp target exit data device(device) map(from : values) nowait depend(inout : values)
#pragma omp taskwait
  for (int i = 0; i < N; i++) CHECK_EQ(values[i], expected);
}

/// A synchronous region joins two branches, which map a variable that is not otherwise present.
static void test_dependence_diamond(int device) {
  int root = 0, left = 0, right = 0, joined = 0;
#pragma omp target device(device) map(from : root) nowait depend(out : root)
  root = 7;
#pragma omp target device(device) map(to : root) map(from : left) nowait depend(in : root) depend(out : left)
  left = 2 * root;
#pragma omp target device(device) map(to : root) map(from : right) nowait depend(in : root) depend(out : right)
  right = 3 * root;
#pragma omp target device(device) map(to : left, right) map(from : joined) depend(in : left, right)
  joined = left + right;
  CHECK_EQ(joined, 35);
#pragma omp taskwait
}

static void test_independent_reductions(int device) {
  long sums[STEP_COUNT];
#pragma omp taskgroup
  for (int step = 0; step < STEP_COUNT; step++) {
    long *sum = &sums[step];
    *sum = 1000;
#pragma omp target teams distribute parallel for device(device) num_teams(2) reduction(+ : sum[0 : 1]) nowait
    for (int i = 0; i < N; i++) *sum += step;
  }
  for (int step = 0; step < STEP_COUNT; step++) CHECK_EQ(sums[step], 1000 + N * step);
}

/// Whichever thread maps `table` first, the others' kernels must see its contents.
static void test_shared_mapping(int device, const int *table) {
  for (int step = 0; step < STEP_COUNT; step++) {
    int sum = step;
#pragma omp target teams distribute parallel for device(device) num_teams(2) map(to : table[0 : N]) reduction(+ : sum)
    for (int i = 0; i < N; i++) sum += table[i];
    CHECK_EQ(sum, step + N * (N - 1) / 2);
  }
}

static void test_all(int device, const int *table) {
  test_dependence_chain(device);
  test_dependence_diamond(device);
  test_independent_reductions(device);
  test_shared_mapping(device, table);
}

int main(void) {
  int table[N], device_count = omp_get_num_devices();
  for (int i = 0; i < N; i++) table[i] = i;
  test_all(0, table);
#pragma omp parallel num_threads(THREAD_COUNT)
  test_all(omp_get_thread_num() % device_count, table);
  for (int device = 0; device < device_count; device++) CHECK(!omp_target_is_present(table, device));
  return check_summary();
}
