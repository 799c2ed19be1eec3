/// A conditional lastprivate variable gets the latest assignment of its own team and its own run.
// link step: clang keeps one state for the whole program
// spmdized: 1
#include "../support/check.h"

static void test_loops(int size, int step) {
  int latest = -1, unassigned = -1;
  double real = 0;
  _Bool flag = 0;
#pragma omp parallel num_threads(size)
  for (int trip_count = 70; trip_count > 0; trip_count -= 45) {
#pragma omp for lastprivate(conditional : latest, unassigned, real, flag) schedule(dynamic)
    for (long i = 0; i < trip_count; i++) {
      if (i % step == 0) latest = i, flag = 1;
      if (i == 0) real = trip_count;
      if (i == make_opaque(-1)) unassigned = 0;
    }
    CHECK_EQ(latest, (trip_count - 1) / step * step);
    CHECK(unassigned == -1 && real == trip_count && flag);
#pragma omp barrier

    int local_value = -1, selected_index = omp_get_thread_num();
#pragma omp simd lastprivate(conditional : local_value)
    for (int i = 0; i < trip_count; i++)
      if (i == selected_index) local_value = i;
    CHECK_EQ(local_value, selected_index < trip_count ? selected_index : -1);
  }

#pragma omp parallel sections num_threads(size) lastprivate(conditional : latest)
  {
#pragma omp section
    latest = 1;
#pragma omp section
    if (step % 2) latest = 2;
  }
  CHECK_EQ(latest, 1 + step % 2);
}

int main(void) {
  const int sizes[] = {1, 7, 45};
#pragma omp target teams distribute num_teams(3) thread_limit(64)
  for (int team = 0; team < 3; team++) test_loops(sizes[team], 9 + team);
#pragma omp target parallel num_threads(3)
  test_loops(1, 9 + omp_get_thread_num());

  for (int trip_count = 300; trip_count > 0; trip_count -= 250) {
    int latest = -1;
#pragma omp target parallel for lastprivate(conditional : latest) map(latest)
    for (int i = 0; i < trip_count; i++)
      if (i % 20 == 0) latest = i;
    CHECK_EQ(latest, (trip_count - 1) / 20 * 20);
  }
  return check_summary();
}
