// Prints the host CPU time of each kind of region over null_driver.c, as `NANOSECONDS NAME` lines.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { N = 4096, MAPPING_COUNT = 100000, BATCH_COUNT = 15, BATCH_SIZE = 2000 };

static double *x, *y, *z, *absent;

static void use_present_arrays(void) {
  double *a = x, *b = y, *c = z;
#pragma omp target teams distribute parallel for map(tofrom : a[0 : N], b[0 : N], c[0 : N])
  for (int i = 0; i < N; i++) a[i] = b[i] + c[i];
}

static void reduce_two_variables(void) {
  double *a = x, sum = 0, squares = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum, squares)
  for (int i = 0; i < N; i++) sum += a[i], squares += a[i] * a[i];
}

static void map_absent_array(void) {
  double *a = absent;
#pragma omp target teams distribute parallel for map(tofrom : a[0 : N])
  for (int i = 0; i < N; i++) a[i]++;
}

static void pass_aggregates(void) {
  double *a = x, weights[4] = {1, 2, 3, 4}, offsets[4] = {5, 6, 7, 8};
#pragma omp target teams distribute parallel for firstprivate(weights, offsets)
  for (int i = 0; i < N; i++) a[i] = weights[i % 4] + offsets[i % 4];
}

static const struct {
  const char *name;
  void (*run)(void);
} regions[] = {
    {"Three present arrays", use_present_arrays},
    {"Two reduction variables", reduce_two_variables},
    {"`map(tofrom:)` of an array that is not present", map_absent_array},
    {"Two `firstprivate` arrays", pass_aggregates},
};
enum { REGION_COUNT = sizeof regions / sizeof *regions };

static double get_cpu_nanoseconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return 1e9 * time.tv_sec + time.tv_nsec;
}

static void measure_regions(const char *name_suffix) {
  for (int region = 0; region < REGION_COUNT; region++) {
    double minimum = __builtin_inf();
    for (int batch = 0; batch < BATCH_COUNT; batch++) {
      double start = get_cpu_nanoseconds();
      for (int i = 0; i < BATCH_SIZE; i++) regions[region].run();
      double elapsed = get_cpu_nanoseconds() - start;
      if (elapsed < minimum) minimum = elapsed;
    }
    printf("%f %s%s\n", minimum / BATCH_SIZE, regions[region].name, name_suffix);
  }
}

int main(void) {
  // The arrays lie in the middle of the other mappings.
  double *cells = calloc(MAPPING_COUNT + 4 * N, sizeof *cells);
  x = cells + MAPPING_COUNT / 2, y = x + N, z = y + N, absent = z + N;
  for (double *array = x; array < absent; array += N) {
#pragma omp target enter data map(to : array[0 : N])
  }
  for (int region = 0; region < REGION_COUNT; region++) regions[region].run();
  ((void (*)(void))dlsym(dlopen("libcuda.so.1", RTLD_NOW), "disable_driver"))();

  measure_regions("");
  for (int i = 0; i < MAPPING_COUNT; i++) {
    double *cell = cells + i + (i < MAPPING_COUNT / 2 ? 0 : 4 * N);
#pragma omp target enter data map(alloc : cell[0 : 1])
  }
  measure_regions(", among 100,000 mappings");
  fflush(stdout);
  // A host runtime's exit handlers would pass the null driver's addresses to the simulator.
  _exit(0);
}
