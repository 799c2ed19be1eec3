// The host side that every version of a kernel shares: the command line, the inputs and the result check.
//
// A kernel's problem.c includes this file and defines `sizes` and `count_mismatches`. It is linked with one
// of the kernel's versions: omp.c, omp.cpp, omp.f90 or cuda.cu.
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "region.h"

// Small, medium and large, in the unit that the problem names. 0 if the problem has no large size.
extern const int sizes[3];

// The arrays of a large problem take at least four times an H100's L2 cache.
enum { MIN_LARGE_BYTES = 4 * (50 << 20) };

// Runs the kernel under MEASURE, and counts the results that differ from the host's.
static long count_mismatches(int size);

// A zeroed array, of which MEASURE makes a device copy.
static inline void *allocate_zeroed(size_t count, size_t bytes_each) {
  void *memory = calloc(count, bytes_each);
  if (!memory) {
    perror("allocating the inputs");
    exit(2);
  }
  arrays[array_count++] = (struct array){memory, NULL, count * bytes_each};
  return memory;
}

// The same, for reference results, which stay on the host.
static inline void *allocate_on_host(size_t count, size_t bytes_each) {
  allocate_zeroed(count, bytes_each);
  return arrays[--array_count].host;
}

// A fixed pseudo-random sequence, in [0, bound).
static inline int generate_random_below(int bound) {
  static unsigned long long state = 1;
  state = state * 6364136223846793005ULL + 1442695040888963407ULL;
  return (state >> 33) % bound;
}

// Whole numbers from 1 to 16: their sums are exact in any order, and change when a term is lost.
static inline double *generate_random_doubles(size_t count) {
  double *values = allocate_zeroed(count, sizeof *values);
  for (size_t i = 0; i < count; i++) values[i] = 1 + generate_random_below(16);
  return values;
}

// For results that a fused multiply-add may round differently. A NaN differs from everything.
static inline int differs(double actual, double expected) {
  return !(fabs(actual - expected) <= 1e-12 * (1 + fabs(expected)));
}

static int parse_positive_int(const char *text) {
  char *end;
  long number = strtol(text, &end, 10);
  return *end || number < 1 || number > INT_MAX ? 0 : number;
}

static int parse_size(const char *text) {
  const char *names[] = {"small", "medium", "large"};
  for (int i = 0; i < 3; i++)
    if (!strcmp(text, names[i])) return sizes[i];
  return parse_positive_int(text);
}

int main(int argc, char **argv) {
  int size = argc > 1 ? parse_size(argv[1]) : 0;
  if (argc > 2) run_count = parse_positive_int(argv[2]);
  if (!size || !run_count || argc > 3) {
    fprintf(stderr, "usage: %s small|medium|large|SIZE [RUN_COUNT]\n", argv[0]);
    return 2;
  }
  long mismatch_count = count_mismatches(size);
  size_t total_bytes = 0;
  for (int i = 0; i < array_count; i++) total_bytes += arrays[i].bytes;
  if (size == sizes[2] && total_bytes < MIN_LARGE_BYTES) {
    fprintf(stderr, "the large size has only %zu bytes, under %d\n", total_bytes, MIN_LARGE_BYTES);
    return 2;
  }
  printf("size %d: %ld wrong\n", size, mismatch_count);
  return mismatch_count != 0;
}
