/// Worksharing reductions are exact in every kind of team, also back to back.
// link step: stock LTO lets a shared function exceed a 1,024-thread kernel's registers
// spmdized: 2
#include "../support/check.h"

struct shared {
  long sum, sections;
  double real;
  short low;
  char flags;
  int bins[5];
};

static void test_loops(long *sum, double *real, short *low, char *flags, int *bins) {
#pragma omp single
  *low = 9999;
  for (int round = 1; round <= 3; round++) {
#pragma omp for reduction(+ : sum[ : 1])
    for (int i = 0; i < 200; i++) *sum += i;
    CHECK_EQ(*sum, round * 19900);
#pragma omp barrier
  }
#pragma omp for reduction(+ : real[ : 1]) nowait
  for (int i = 0; i < 3; i++) *real += 0.25;
#pragma omp for reduction(min : low[ : 1]) reduction(| : flags[ : 1]) schedule(dynamic, 3) nowait
  for (int i = 0; i < 150; i++) *low = get_min(*low, 500 - i), *flags |= 1 << i / 25;
#pragma omp for reduction(+ : bins[ : 5])
  for (int i = 0; i < 103; i++) bins[i % 5]++;
  CHECK(*real == 0.75);
  CHECK_EQ(*low, 351);
  CHECK_EQ(*flags, 63);
  for (int k = 0; k < 5; k++) CHECK_EQ(bins[k], 20 + (k < 3));
}

static void test_sections(long *total) {
#pragma omp sections reduction(+ : total[ : 1])
  {
#pragma omp section
    *total += 1;
#pragma omp section
    *total += 20;
  }
  CHECK_EQ(*total, 21);
}

/// Only some threads start an inner region, whose reduction must involve no other thread.
static void test_inner_regions(void) {
  int thread_num = omp_get_thread_num();
  long sum = thread_num;
  if (thread_num % 3 == 1) return;
#pragma omp parallel for reduction(+ : sum) num_threads(2)
  for (int i = 0; i < 10; i++) sum += i;
  CHECK_EQ(sum, thread_num + 45);
}

static void test_in_team(struct shared *shared) {
  test_loops(&shared->sum, &shared->real, &shared->low, &shared->flags, shared->bins);
  test_sections(&shared->sections);
}

#include "../support/every_team.h"

#define SUM_OF_NUMBERS                                                  \
  PRAGMA(omp parallel num_threads(size) reduction(+ : sum, threads))    \
  sum += omp_get_thread_num(), threads++

static void test_whole_regions(int size) {
  double sum = 0;
  int threads = 0;
#pragma omp target map(sum, threads) thread_limit(1024)
  SUM_OF_NUMBERS;
  CHECK(sum == threads * (threads - 1) / 2 && threads >= get_min(size, 128));
  sum = threads = 0;
#pragma omp target map(sum, threads) thread_limit(1024)
  {
    prevent_spmdization();
    SUM_OF_NUMBERS;
  }
  CHECK(sum == threads * (threads - 1) / 2 && threads >= get_min(size, 128));
}

/// These have kernels of their own, since a region that forks and whose size may be 1 makes its
/// kernel generic.
static void launch_inner_regions(int size) {
#pragma omp target parallel num_threads(45)
  test_inner_regions();
#pragma omp target parallel num_threads(size)
  test_inner_regions();
}

int main(void) {
  run_in_every_team();
  launch_inner_regions(1);
  launch_inner_regions(97);
  for (int size = 1; size <= 1024; size += size < 70 ? 1 : 53) test_whole_regions(size);
  return check_summary();
}
