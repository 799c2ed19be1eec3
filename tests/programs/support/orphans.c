#include "orphans.h"

#include <omp.h>

int get_orphan_thread_num(void) { return omp_get_thread_num(); }

int get_orphan_level(void) { return omp_get_level(); }

void run_orphan_loop(int *owner, int trip_count) {
#pragma omp for schedule(static, 2)
  for (int i = 0; i < trip_count; i++) owner[i] += 1 + omp_get_thread_num();
}

void run_orphan_single(int *runs) {
#pragma omp single
  ++*runs;
}

long compute_parallel_sum(int trip_count) {
  long sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < trip_count; i++) sum += i;
  return sum;
}

long compute_offloaded_sum(int trip_count) {
  long sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < trip_count; i++) sum += i;
  return sum;
}
