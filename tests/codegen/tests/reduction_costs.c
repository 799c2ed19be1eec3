// Kernels whose counts costs.rs pins. The output is a hash of all floating-point results.
#include <stdio.h>

enum { TEAMS = 8, THREADS = 256, COUNT = TEAMS * THREADS * 32, ROWS = 16, COLUMNS = 1024 };
#define COMBINED target teams distribute parallel for num_teams(TEAMS) thread_limit(THREADS)

static double values[COUNT];
static int keys[COUNT];
static unsigned long hash;

static void add_to_hash(const double *results, int count) {
  for (int i = 0; i < count * sizeof *results; i++) hash = hash * 31 + ((const unsigned char *)results)[i];
}

void three_variables(void) {
  double sum = 0, peak = 0;
  int count = 0;
#pragma omp COMBINED reduction(+ : sum, count) reduction(max : peak)
  for (int i = 0; i < COUNT; i++) sum += values[i], count += values[i] > 1, peak = values[i] > peak ? values[i] : peak;
  add_to_hash(&sum, 1);
}

void rows(void) {
  double results[ROWS];
#pragma omp target teams distribute num_teams(ROWS) thread_limit(128) map(from : results)
  for (int row = 0; row < ROWS; row++) {
    double sum = 0, squares = 0;
#pragma omp parallel for reduction(+ : sum, squares)
    for (int i = 0; i < COLUMNS; i++) sum += values[row * COLUMNS + i], squares += values[i] * values[i];
    results[row] = sum / squares;
  }
  add_to_hash(results, ROWS);
}

#define DEFINE_HISTOGRAM(name, type, length, weight)                     \
  static type name##_bins[length];                                       \
  void name(void) {                                                      \
    type *bins = name##_bins;                                            \
    PRAGMA(omp COMBINED reduction(+ : bins[:length]))                    \
    for (int i = 0; i < COUNT; i++) bins[keys[i] & (length - 1)] += weight; \
  }
#define PRAGMA(...) _Pragma(#__VA_ARGS__)

DEFINE_HISTOGRAM(few_counts, int, 16, 1)
DEFINE_HISTOGRAM(many_counts, int, 4096, 1)
DEFINE_HISTOGRAM(few_weights, double, 16, values[i])
DEFINE_HISTOGRAM(more_weights, double, 256, values[i])
DEFINE_HISTOGRAM(many_weights, double, 4096, values[i])

int main(void) {
  for (unsigned i = 0; i < COUNT; i++) keys[i] = i * i * 2654435761u >> 12, values[i] = 1e6 / (1 + keys[i]);
  three_variables(), rows(), few_counts(), many_counts(), few_weights(), more_weights(), many_weights();
  add_to_hash(few_weights_bins, 16), add_to_hash(more_weights_bins, 256), add_to_hash(many_weights_bins, 4096);
  printf("%lx\n", hash);
}
