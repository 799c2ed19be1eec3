/// A scalar that one region only reads may be passed by value, unless something changes it
/// meanwhile.
// spmdized: 2
#include "../support/check.h"

__attribute__((noinline)) static void set(int *where, int value) { *where = value; }

#define SCALARS                                            \
  int value = 1, *alias = &value, written = 0;             \
  PRAGMA(omp parallel num_threads(40))                     \
  CHECK_EQ(value, 1);                                      \
  PRAGMA(omp parallel num_threads(40)) {                   \
    PRAGMA(omp single)                                     \
    *alias = 2;                                            \
    CHECK_EQ(value, 2);                                    \
    PRAGMA(omp barrier)                                    \
    PRAGMA(omp single)                                     \
    set(alias, 3);                                         \
    CHECK_EQ(value, 3);                                    \
  }                                                        \
  PRAGMA(omp parallel num_threads(40))                     \
  if (omp_get_thread_num() == 39) {                        \
    PRAGMA(omp parallel)                                   \
    PRAGMA(omp masked)                                     \
    written = value + 1;                                   \
  }                                                        \
  PRAGMA(omp parallel num_threads(40)) {                   \
    CHECK_EQ(written, 4);                                  \
    CHECK(&value == alias);                                \
    PRAGMA(omp barrier)                                    \
    PRAGMA(omp masked)                                     \
    PRAGMA(omp task shared(written))                       \
    written = 5;                                           \
  }                                                        \
  PRAGMA(omp parallel num_threads(40))                     \
  CHECK_EQ(written, 5)

int main(void) {
#pragma omp target teams distribute num_teams(2)
  for (int team = 0; team < 3; team++) {
    SCALARS;
  }
#pragma omp target teams distribute num_teams(2)
  for (int team = 0; team < 3; team++) {
    prevent_spmdization();
    SCALARS;
  }
  // The mapped scalar is also reached through a pointer.
  int mapped = 1, *pointer = &mapped;
#pragma omp target parallel num_threads(40) map(mapped)
  {
#pragma omp single
    *pointer = 2;
    CHECK_EQ(mapped, 2);
  }
  return check_summary();
}
