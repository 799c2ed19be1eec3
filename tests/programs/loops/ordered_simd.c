/// `ordered threads simd` orders the threads, in the loop's body and in a callee.
// link step: clang emits no runtime call for the construct
// flags: -Wno-pass-failed
#include "../support/check.h"

#define COUNT 200

static void append(int *log, int *length, int value) {
#pragma omp ordered threads simd
  log[(*length)++] = value;
}

static int count_misplaced(const int *log, int length, int step) {
  int misplaced = length != COUNT / step;
  for (int index = 0; index < length; index++) misplaced += log[index] != index * step;
  return misplaced;
}

int main(void) {
  int log[COUNT], length = 0;
#pragma omp target parallel for simd ordered schedule(static, 1) map(log, length)
  for (int index = 0; index < COUNT; index++) {
#pragma omp ordered threads simd
    log[length++] = index;
  }
  CHECK_EQ(count_misplaced(log, length, 1), 0);

  length = 0;
#pragma omp target parallel for simd ordered schedule(dynamic, 3) num_threads(45) map(log, length)
  for (int index = 0; index < COUNT; index++) {
    if (index % 2) continue;
    append(log, &length, index);
  }
  CHECK_EQ(count_misplaced(log, length, 2), 0);

  int second_log[COUNT], second_length = 0;
  length = 0;
#pragma omp target parallel map(log, length, second_log, second_length)
  {
#pragma omp for ordered
    for (int index = 0; index < COUNT; index++) {
#pragma omp ordered
      log[length++] = index;
    }
#pragma omp for simd ordered
    for (int index = 0; index < COUNT; index++) append(second_log, &second_length, index);
  }
  CHECK_EQ(count_misplaced(log, length, 1), 0);
  CHECK_EQ(count_misplaced(second_log, second_length, 1), 0);
  return check_summary();
}
