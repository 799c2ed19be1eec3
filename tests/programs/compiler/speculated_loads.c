/// The optimizer loads a variable ahead of the test that guards it, in threads that then discard
/// the value while the variable's owner stores to it. That is no race.
// spmdized: 2
#include "../support/check.h"

#pragma omp declare target
static unsigned long left = 1, right = 2;
_Alignas(4) unsigned char pixel[4] = {10, 20, 30};
#pragma omp end declare target

static inline unsigned long hash_value(unsigned long value) { return (value ^ value >> 3) * 5 + 1; }

/// A thread's sections are a loop over a switch, and both loads move out of that loop.
static void test_sections_in_shared_memory(int threads) {
  unsigned long results[2];
#pragma omp target map(from : results)
  {
    unsigned long first = 1, second = 2;
#pragma omp parallel num_threads(threads)
    {
#pragma omp sections
      {
#pragma omp section
        first = hash_value(first);
#pragma omp section
        second = hash_value(second);
      }
    }
    results[0] = first, results[1] = second;
  }
  CHECK_EQ(results[0], 6);
  CHECK_EQ(results[1], 11);
}

/// Each choice becomes a load by all threads, and a `selp`.
static void test_choices_in_global_memory(void) {
  unsigned long observed[96];
#pragma omp target parallel num_threads(96) map(from : observed)
  {
    int self = omp_get_thread_num();
    if (self == 40) left = hash_value(left);
    if (self == 70) right = hash_value(right);
    prevent_spmdization();
    observed[self] = (self == 40 ? left : 0) + (self == 70 ? right : 0);
  }
  for (int thread = 0; thread < LENGTH(observed); thread++)
    CHECK_EQ(observed[thread], thread == 40 ? 6 : thread == 70 ? 11 : 0);
}

__attribute__((noinline)) static unsigned long hash_if(int is_enabled, const unsigned long *value) {
  return is_enabled ? hash_value(*value) : 0;
}

/// At -O3 the callers load the value, and pass it instead of its address.
static void test_arguments(void) {
  unsigned long observed[64];
#pragma omp target parallel num_threads(64) map(from : observed)
  {
    int self = omp_get_thread_num();
    if (self == 40) left = 1;
    prevent_spmdization();
    observed[self] = hash_if(self == 40, &left) + hash_if(self == 7, &right);
  }
  CHECK_EQ(observed[40], 6);
  CHECK_EQ(observed[41], 0);
}

/// Three narrow loads become one of a word, which includes the fourth byte.
static void test_merged_bytes(void) {
  int observed[64];
#pragma omp target parallel num_threads(64) map(from : observed)
  {
    int self = omp_get_thread_num();
    if (self == 40) pixel[3] = 255;
    prevent_spmdization();
    observed[self] = pixel[0] + pixel[1] + pixel[2];
  }
  CHECK_EQ(observed[9], 60);
}

int main(void) {
  test_sections_in_shared_memory(make_opaque(64));
  test_choices_in_global_memory();
  test_arguments();
  test_merged_bytes();
  return check_summary();
}
