/// Loops whose bounds, lengths or chunks lie at the limits of their type neither wrap nor overrun.
// spmdized: 2
#include <limits.h>

#include "../support/check.h"

/// Runs `trips` iterations, each identified by its distance from `first`, under `clauses`.
#define LOOP(type, first, test, step, trip_count, ...)                                                \
  {                                                                                                   \
    unsigned long observed = 0, sum = 0;                                                              \
    type start = (type)(first);                                                                       \
    PRAGMA(omp target __VA_ARGS__ reduction(+ : observed, sum))                                       \
    for (type i = start; test; i += step) observed++, sum += (unsigned long)i - (unsigned long)start; \
    CHECK_EQ(observed, trip_count);                                                                   \
    CHECK_EQ(sum, (unsigned long)(step) * ((trip_count) * ((trip_count) - 1) / 2));                   \
  }

#define AT_LIMITS(...)                                                      \
  LOOP(int, INT_MAX - 100, i < INT_MAX, 1, 100L, __VA_ARGS__)               \
  LOOP(unsigned, UINT_MAX - 100, i < UINT_MAX, 1, 100L, __VA_ARGS__)        \
  LOOP(long, LONG_MIN + 100, i > LONG_MIN, -1, 100L, __VA_ARGS__)           \
  LOOP(unsigned long, 0, i < ULONG_MAX - (1UL << 60), 1UL << 58, 60L, __VA_ARGS__)

static void test_bounds_at_limits(void) {
  AT_LIMITS(teams distribute parallel for num_teams(3) num_threads(45))
  AT_LIMITS(parallel for num_threads(45) schedule(dynamic, 7))
  LOOP(signed char, -128, i < 127, 1, 255L, parallel for schedule(static))
  LOOP(unsigned short, 65535, i > 65000, -5, 107L, parallel for schedule(guided))
}

/// A chunk times the team's size does not fit the loop's type.
static void test_huge_chunks(int chunk) {
  LOOP(int, 0, i < 100, 1, 100L, parallel for num_threads(45) schedule(static, chunk))
  LOOP(unsigned, 0, i < 100, 1, 100L, parallel for num_threads(64) schedule(static, chunk))
  LOOP(int, 0, i < 100, 1, 100L, parallel for num_threads(45) schedule(dynamic, chunk))
  LOOP(int, 0, i < 100, 1, 100L, parallel for num_threads(45) schedule(guided, chunk))
  LOOP(int, 0, i < 100, 1, 100L, teams distribute num_teams(5) dist_schedule(static, chunk))
}

/// The loops are too long to run, so these request chunks as compiled code does.
#pragma omp begin declare target
void __kmpc_for_static_init_4(void *, int, int, int *, int *, int *, int *, int, int);
void __kmpc_for_static_init_8u(void *, int, int, int *, unsigned long *, unsigned long *, long *, long, long);
void __kmpc_dispatch_init_4u(void *, int, int, unsigned, unsigned, int, int);
int __kmpc_dispatch_next_4u(void *, int, int *, unsigned *, unsigned *, int *);
void __kmpc_dispatch_deinit(void *, int);
#pragma omp end declare target
enum { STATIC = 34, DYNAMIC = 35, GUIDED = 36 };

static void test_longest_loops(void) {
  unsigned long covered[4] = {0};
  int lasts = 0;
#pragma omp target parallel num_threads(45) reduction(+ : covered, lasts)
  {
    int last = 0, low = 0, high = INT_MAX - 1, stride = 1;
    __kmpc_for_static_init_4(NULL, 0, STATIC, &last, &low, &high, &stride, 1, 1);
    covered[0] += high - low + 1L, lasts += last;

    unsigned long wide_low = 0, wide_high = ULONG_MAX - 1;
    long wide_stride = 1;
    __kmpc_for_static_init_8u(NULL, 0, STATIC, &last, &wide_low, &wide_high, &wide_stride, 1, 1);
    covered[1] += wide_high - wide_low + 1, lasts += last;

    for (int schedule = DYNAMIC; schedule <= GUIDED; schedule++) {
      unsigned from, to;
      __kmpc_dispatch_init_4u(NULL, 0, schedule, 0, UINT_MAX - 1, 1, 1 << 26);
      while (__kmpc_dispatch_next_4u(NULL, 0, &last, &from, &to, &stride)) {
        covered[2 + schedule - DYNAMIC] += to - from + 1UL;
        lasts += last && to == UINT_MAX - 1;
      }
      __kmpc_dispatch_deinit(NULL, 0);
    }
  }
  CHECK_EQ(covered[0], INT_MAX);
  CHECK_EQ(covered[1], ULONG_MAX);
  CHECK_EQ(covered[2], UINT_MAX);
  CHECK_EQ(covered[3], UINT_MAX);
  CHECK_EQ(lasts, 4);
}

int main(void) {
  test_bounds_at_limits();
  test_huge_chunks(1 << 26);
  test_huge_chunks(1 << 30);
#ifndef ALLOW_HOST
  test_longest_loops();
#endif
  return check_summary();
}
