/// A worksharing loop with `reduction(inscan)` gives the prefix sums, starting from the variable's
/// value, for any number of iterations, in SPMD and generic kernels and in serialized regions.
/// clang crashes on a combined `parallel for` with a scan under `-g`.
// link step: clang leaves out the initial value, and gives each thread a buffer of its own
// flags: -lm -g0
#include <complex.h>

#include "../support/check.h"

#pragma omp begin declare target
static long sum_below(long first, long end) { return end <= first ? 0 : (first + end - 1) * (end - first) / 2; }
#pragma omp end declare target

/// Two scans of `first..end` in a row, each under the directive `...`, in the function `name`.
#define DEFINE_SCANS(name, region, ...)                                                    \
  static void name(int first, int end, int size) {                                         \
    long sum = 5;                                                                          \
    double largest = 9.5;                                                                  \
    region {                                                                               \
      PRAGMA(omp __VA_ARGS__ reduction(inscan, + : sum) reduction(inscan, max : largest))  \
      for (int i = first; i < end; i++) {                                                  \
        sum += i, largest = i > largest ? i : largest;                                     \
        PRAGMA(omp scan inclusive(sum, largest))                                           \
        CHECK(sum == 5 + sum_below(first, i + 1) && largest == (i > 9 ? i : 9.5));         \
      }                                                                                    \
      PRAGMA(omp __VA_ARGS__ reduction(inscan, + : sum))                                   \
      for (long i = first; i < end; i += 2) {                                              \
        CHECK_EQ(sum, 5 + sum_below(first, end) + (i - first) / 2);                        \
        PRAGMA(omp scan exclusive(sum))                                                    \
        sum++;                                                                             \
      }                                                                                    \
    }                                                                                      \
    CHECK_EQ(sum, 5 + sum_below(first, end) + (end > first ? (end - first + 1) / 2 : 0));  \
    CHECK(largest == (end > first && end > 10 ? end - 1 : 9.5));                           \
  }

DEFINE_SCANS(scan_for, PRAGMA(omp parallel num_threads(size)), for)
DEFINE_SCANS(scan_for_simd, PRAGMA(omp parallel num_threads(size)), for simd if (size > 40))
DEFINE_SCANS(scan_parallel_for, , parallel for num_threads(size))
DEFINE_SCANS(scan_parallel_for_simd, , parallel for simd num_threads(size))

static void scan_all_forms(int first, int end, int size) {
  scan_for(first, end, size);
  scan_for_simd(first, end, size);
  scan_parallel_for(first, end, size);
  scan_parallel_for_simd(first, end, size);
}

static void test_kernel_modes(int first, int end, int size) {
#pragma omp target teams num_teams(2)
  scan_all_forms(first, end, size);
#pragma omp target teams num_teams(2)
  {
    prevent_spmdization();
    scan_all_forms(first, end, size);
  }
#pragma omp target parallel num_threads(3)
  scan_all_forms(first, end + omp_get_thread_num(), size);
}

static void test_spmd_kernels(void) {
  int sum = 7, sums[1000];
#pragma omp target map(sum, sums)
#pragma omp parallel for reduction(inscan, + : sum)
  for (int i = 0; i < 1000; i++) {
    sum += i;
#pragma omp scan inclusive(sum)
    sums[i] = sum;
  }
  for (int i = 0; i < 1000; i++) CHECK_EQ(sums[i], 7 + sum_below(0, i + 1));
  CHECK_EQ(sum, 7 + sum_below(0, 1000));

  double complex product = I;
#pragma omp target parallel map(product) num_threads(45)
#pragma omp for reduction(inscan, * : product) nowait
  for (int i = 0; i < 66; i++) {
    CHECK_EQ(creal(product) != 0, i % 2);
#pragma omp scan exclusive(product)
    product *= I;
  }
  CHECK(product == -I);
}

/// clang compiles a scan of an array only with a declared reduction.
#pragma omp declare reduction(add:int : omp_out += omp_in) initializer(omp_priv = 0)

static void test_arrays(int column) {
  int counts[3] = {10, 20, 30}, row[4] = {1, 2, 3, 4};
#pragma omp target map(counts, row)
#pragma omp parallel for reduction(inscan, add : counts) reduction(inscan, + : row[column])
  for (int i = 0; i < 100; i++) {
    counts[i % 3]++, row[column] += 2;
#pragma omp scan inclusive(counts, row[column])
    CHECK(counts[0] == 11 + i / 3 && counts[2] == 30 + (i + 1) / 3 && row[column] == 5 + 2 * i);
  }
  CHECK(counts[0] == 44 && counts[1] == 53 && counts[2] == 63);
  CHECK(row[1] == 2 && row[2] == 203 && row[3] == 4);
}

static void test_lastprivate(void) {
  int sum = 0, step = 3, before = 0, after = 0, i;
#pragma omp target parallel map(sum, before, after, i) num_threads(45)
#pragma omp for reduction(inscan, + : sum) firstprivate(step) lastprivate(before, after, i)
  for (i = 0; i < 100; i++) {
    sum += step, before = i;
#pragma omp scan inclusive(sum)
    after = sum;
  }
  CHECK(before == 99 && after == 300 && i == 100);
}

static void test_simd(void) {
  int sum = 3, before[40];
#pragma omp target map(sum, before)
#pragma omp simd reduction(inscan, + : sum)
  for (int i = 0; i < 40; i++) {
    before[i] = sum;
#pragma omp scan exclusive(sum)
    sum += i;
  }
  CHECK(before[10] == 48 && sum == 783);
}

int main(void) {
  const int cases[][3] = {{0, 0, 5}, {7, 2, 33}, {3, 4, 64}, {0, 65, 1}, {2, 66, 7}, {1, 200, 45}};
  for (int k = 0; k < LENGTH(cases); k++) test_kernel_modes(cases[k][0], cases[k][1], cases[k][2]);
  test_spmd_kernels();
  test_arrays(2);
  test_lastprivate();
  test_simd();
  return check_summary();
}
