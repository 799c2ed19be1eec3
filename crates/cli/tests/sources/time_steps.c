// Loops of regions whose waits can be deferred, each between markers in the call log.
#include <assert.h>
#include <math.h>
#include <omp.h>

#include "call_log.h"

enum { N = 64, STEP_COUNT = 10 };
static double a[N], b[N];
int is_verbose;
double *global_values;
#pragma omp declare target(global_values)

// Checks that every element of `a` has grown by `increment` since the last call.
static void check_growth(double increment) {
  static double expected;
  write_marker("end");
  expected += increment;
#pragma omp target update from(a)
  assert(a[0] == expected && a[N - 1] == expected);
}

// Another file could call it, and would expect finished work.
void add_constant(double *values, double increment) {
  assert(values);
#pragma omp target teams distribute parallel for
  for (int i = 0; i < N; i++) values[i] += increment;
}

static void increment_global(int index) { global_values[index]++; }

static void report_step(int step) {
  if (is_verbose) printf("step %d\n", step);
}

static void add_recursively(int depth) {
  if (depth == 0) return;
  add_constant(a, 1);
  add_recursively(depth - 1);
}

int main(void) {
#pragma omp target enter data map(to : a, b)
  write_marker("swapped buffers");
  double *source = a, *destination = b, start = omp_get_wtime();
  for (int step = 0; step < STEP_COUNT; step++) {
    double increment = pow(2, step);
#pragma omp target teams distribute parallel for
    for (int i = 0; i < N; i++) destination[i] = source[i] + increment;
    double *swapped = source;
    source = destination, destination = swapped;
  }
  assert(omp_get_wtime() >= start);
  check_growth(1023);

  write_marker("functions");
  for (int step = 0; step < STEP_COUNT; step++) {
    add_constant(a, 3);
    report_step(step);
    add_constant(a, -1);
  }
  check_growth(2 * STEP_COUNT);

  write_marker("recursion");
  add_recursively(STEP_COUNT);
  check_growth(STEP_COUNT);

  write_marker("call through a pointer");
  void (*volatile add)(double *, double) = add_constant;
  for (int step = 0; step < STEP_COUNT; step++) add(a, 1);
  check_growth(STEP_COUNT);

  write_marker("timer in every fifth step");
  for (int step = 0; step < STEP_COUNT; step++) {
    add_constant(a, 1);
    if (step % 5 == 4) start = omp_get_wtime();
  }
  check_growth(STEP_COUNT);

  write_marker("team array");
  for (int step = 0; step < STEP_COUNT; step++) {
#pragma omp target teams num_teams(1) thread_limit(N)
    {
      double copy[N];
#pragma omp parallel
      {
#pragma omp for
        for (int i = 0; i < N; i++) copy[i] = a[i];
#pragma omp for
        for (int i = 0; i < N; i++) a[i] = copy[N - 1 - i] + 1;
      }
    }
  }
  check_growth(STEP_COUNT);

  write_marker("reduction on the device");
  double sum = 0;
#pragma omp target data map(sum)
  for (int step = 0; step < STEP_COUNT; step++) {
#pragma omp target teams distribute parallel for reduction(+ : sum)
    for (int i = 0; i < N; i++) sum += i;
  }
  check_growth(0);
  assert(sum == STEP_COUNT * N * (N - 1) / 2);

  // The host overwrites each source before the earlier kernels have run.
  write_marker("uploads");
  for (int step = 0; step < STEP_COUNT; step++) {
    double weights[2] = {step, 1}, increments[N];
    for (int i = 0; i < N; i++) increments[i] = b[i] = step;
#pragma omp target update to(b)
#pragma omp target teams distribute parallel for firstprivate(weights) map(to : increments[0 : N])
    for (int i = 0; i < N; i++) a[i] += weights[0] + weights[1] * increments[i] + b[i];
  }
  check_growth(3 * 45);

  write_marker("inner data region");
  for (int step = 0; step < STEP_COUNT; step++) {
    double increment[1] = {step};
#pragma omp target data map(a) map(to : increment)
#pragma omp target teams distribute parallel for
    for (int i = 0; i < N; i++) a[i] += increment[0];
  }
  check_growth(45);

  double *device_values = (double *)omp_get_mapped_ptr(a, 0);
  write_marker("device pointer");
  for (int step = 0; step < STEP_COUNT; step++) {
#pragma omp target teams distribute parallel for is_device_ptr(device_values)
    for (int i = 0; i < N; i++) device_values[i]++;
  }
  check_growth(STEP_COUNT);

  global_values = (double *)calloc(N, sizeof(double));
  write_marker("declare target pointer");
#pragma omp target data map(global_values[0 : N])
  for (int step = 0; step < STEP_COUNT; step++) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < N; i++) increment_global(i);
  }
  check_growth(0);
  assert(global_values[N - 1] == STEP_COUNT);

  write_marker("long loop");
  for (int step = 0; step < 2100; step++) {
#pragma omp target
    a[0]++, a[N - 1]++;
  }
  check_growth(2100);
}
