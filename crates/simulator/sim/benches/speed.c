// Kernels that load the simulator in different ways. `speed KERNEL N` runs one on N elements, and
// prints a checksum, the kernel's CPU and wall seconds, and the peak resident memory in KiB.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

// Converged arithmetic.
static void polynomial(int n, double *x, double *y) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
    double sum = 0;
    unsigned state = i;
    for (int term = 0; term < 100; term++) {
      state = state * 1664525u + 1013904223u;
      sum = sum * x[i] + (state >> 31 ? 0.5 : 0.25);
    }
    y[i] = sum;
  }
}

// Converged loads and stores.
static void stencil(int n, double *x, double *y) {
#pragma omp target teams distribute parallel for
  for (int i = 2; i < n - 2; i++)
    y[i] = x[i - 2] + x[i - 1] + x[i] + x[i + 1] + x[i + 2];
}

// Shuffles, barriers and atomics.
static void reduction(int n, double *x, double *y) {
  double sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < n; i++)
    sum += x[i];
#pragma omp target
  y[0] = sum;
}

// Lanes that leave a loop at different times.
static void collatz(int n, double *x, double *y) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
    int steps = 0;
    for (long value = 1 + i % 1000; value != 1; steps++)
      value = value & 1 ? 3 * value + 1 : value / 2;
    y[i] = steps + x[i];
  }
}

// One team for each 128 elements, with no data that grows with the grid.
static void teams(int n, double *x, double *y) {
#pragma omp target teams num_teams(n / 128) thread_limit(128)
#pragma omp parallel
  if (x[omp_get_thread_num()] < 0)
    y[0] = 1;
}

static const struct {
  const char *name;
  void (*run)(int, double *, double *);
} kernels[] = {{"polynomial", polynomial}, {"stencil", stencil}, {"reduction", reduction},
               {"collatz", collatz},       {"teams", teams}};

int main(int argc, char **argv) {
  void (*run)(int, double *, double *) = NULL;
  for (size_t k = 0; argc == 3 && k < sizeof kernels / sizeof *kernels; k++)
    if (!strcmp(argv[1], kernels[k].name))
      run = kernels[k].run;
  if (!run)
    return fprintf(stderr, "usage: speed KERNEL N\n"), 2;

  int n = atoi(argv[2]), length = run == teams ? 1024 : n;
  double *x = malloc(length * sizeof *x), *y = calloc(length, sizeof *y), cpu, wall, checksum = 0;
  for (int i = 0; i < length; i++)
    x[i] = i % 8 / 8.0;
#pragma omp target data map(to : x[:length]) map(tofrom : y[:length])
  {
    clock_t start = clock();
    wall = omp_get_wtime();
    run(n, x, y);
    wall = omp_get_wtime() - wall;
    cpu = (double)(clock() - start) / CLOCKS_PER_SEC;
  }
  for (int i = 0; i < length; i++)
    checksum += y[i];
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  printf("%.17g %f %f %ld\n", checksum, cpu, wall, usage.ru_maxrss);
}
