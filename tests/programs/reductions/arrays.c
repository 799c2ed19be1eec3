/// Array reductions are exact for each place where a team can accumulate them, and for any grid.
#include "../support/check.h"

enum { COUNT = 2500, LONG = 300, HUGE_LENGTH = 12000 };

/// Runs the loop on the device, and then serially into `expected`, from the same initial values.
#define CHECK_LOOP(type, length, initial, clause, ...)                                             \
  do {                                                                                             \
    static type actual[length], expected[length];                                                  \
    for (int e = 0; e < length; e++) actual[e] = expected[e] = initial;                            \
    type *a = actual;                                                                              \
    PRAGMA(omp target teams distribute parallel for num_teams(teams) thread_limit(threads) clause) \
    for (int i = 0; i < count; i++) { __VA_ARGS__; }                                               \
    a = expected;                                                                                  \
    for (int i = 0; i < count; i++) { __VA_ARGS__; }                                               \
    CHECK_EQ(memcmp(actual, expected, sizeof actual), 0);                                          \
  } while (0)

static inline unsigned hash(unsigned i) { return i * 2654435761u >> 9; }

static void test_atomic_updates(int teams, int threads, int count) {
  CHECK_LOOP(int, 16, e, reduction(+ : a[:16]), a[hash(i) % 16]++; if (i % 3) a[i % 5] -= i);
  CHECK_LOOP(int, 20, 7, reduction(+ : a[3:11]), a[3 + hash(i) % 11] += 2);
  CHECK_LOOP(long, LONG, -9, reduction(max : a[:LONG]), long *p = a + hash(i) % LONG; *p = *p > i ? *p : i);
  CHECK_LOOP(unsigned, 9, ~0u, reduction(& : a[:9]), a[i % 9] &= ~(1u << i % 27));
  CHECK_LOOP(int, 25, 900, reduction(min : a[:25]), int k = hash(i) % 25, x = hash(i + 1) % 5000; if (x < a[k]) a[k] = x);
  // Too large for shared memory.
  CHECK_LOOP(int, HUGE_LENGTH + 5, 1, reduction(^ : a[5:HUGE_LENGTH]), a[5 + hash(i) % HUGE_LENGTH] ^= i);
}

static void test_ordered_updates(int teams, int threads, int count) {
  CHECK_LOOP(double, LONG, e, reduction(+ : a[:LONG]), a[hash(i) % LONG] += 0.5 * i);
  // Lanes diverge, make different numbers of updates, and conflict.
  CHECK_LOOP(float, 70, 1, reduction(+ : a[:70]), if (hash(i) & 1) a[i / 50] += 2;
             else for (int k = 0; k < i % 4; k++) a[hash(i + k) % 70] -= k);
  CHECK_LOOP(double, 99, 40, reduction(max : a[:99]), double x = hash(i) % 999; if (a[i % 99] < x) a[i % 99] = x);
  CHECK_LOOP(float, 99, 40, reduction(min : a[:99]), float x = hash(i) % 999, *p = a + i % 99; *p = x < *p ? x : *p);
  // The warps take turns at one copy.
  CHECK_LOOP(double, 2000, 0, reduction(+ : a[:2000]), if (i % 7) a[hash(i % 90) % 2000] += i);
  CHECK_LOOP(unsigned char, 77, 3, reduction(+ : a[:77]), a[hash(i) % 77] += i);
}

static void test_thread_copies(int teams, int threads, int count) {
  CHECK_LOOP(double, 19, e, reduction(+ : a[:19]), for (int k = 0; k < 19; k++) a[k] += i % (k + 2));
  CHECK_LOOP(double, 11, -1, reduction(max : a[:11]), if (a[i % 11] < hash(i)) a[i % 11] = hash(i));
  // Neither a plain store nor a use of the old value is an update.
  CHECK_LOOP(int, 30, 0, reduction(| : a[:30]), a[hash(i) % 23] = 4);
  CHECK_LOOP(int, 30, 0, reduction(+ : a[:30]), int x = a[i % 30], y = a[i % 7]; a[i % 30] = x + 1; a[i % 7] = y + 1;
             a[i % 30] += i % 30 == i % 7);
}

static void test_several_items(int teams, int threads, int count) {
  int counts[40] = {0}, odd_count = 1;
  double sums[40][3] = {{0}}, total = 2;
  float weights[90] = {0};
  short lowest = 5;
#pragma omp target teams distribute parallel for num_teams(teams) thread_limit(threads) dist_schedule(static, 50) \
    reduction(+ : counts, sums, weights, odd_count, total) reduction(min : lowest)
  for (int i = 0; i < count; i++) {
    counts[hash(i) % 40]++;
    for (int k = 0; k < 3; k++) sums[hash(i) % 40][k] += k;
    if (i % 2) weights[i % 90] += 0.5f, odd_count++;
    total += i;
    lowest = get_min(lowest, -i);
  }
  int count_sum = 0;
  float weight_sum = 0;
  for (int e = 0; e < 40; e++) {
    CHECK(sums[e][0] == 0 && sums[e][1] == counts[e] && sums[e][2] == 2 * counts[e]);
    count_sum += counts[e];
  }
  for (int e = 1; e < 90; e += 2) weight_sum += weights[e];
  CHECK(count_sum == count && odd_count == 1 + count / 2 && 2 * weight_sum == count / 2);
  CHECK(total == 2 + count * (count - 1) / 2 && lowest == (count ? 1 - count : 5));
}

/// Threads that wait for each other, or are outside the team, cannot update in lockstep.
static void test_without_lockstep(int teams, int threads, int count) {
  CHECK_LOOP(double, 70, 0, reduction(+ : a[:70]) num_threads(5), a[hash(i) % 70] += i);
  CHECK_LOOP(double, 70, 0, reduction(+ : a[:70]) schedule(dynamic, 3), a[hash(i) % 70] += i);
}

int main(void) {
  const int launches[][3] = {{1, 1, 40}, {3, 64, 0}, {2, 300, COUNT}, {9, 45, COUNT}, {70, 7, COUNT}};
  for (int k = 0; k < LENGTH(launches); k++) {
    const int teams = launches[k][0], threads = launches[k][1], count = launches[k][2];
    test_atomic_updates(teams, threads, count);
    test_ordered_updates(teams, threads, count);
    test_thread_copies(teams, threads, count);
    test_several_items(teams, threads, count);
    test_without_lockstep(teams, threads, count);
  }
  // More teams than records.
  test_several_items(1100, 2, COUNT);
  return check_summary();
}
