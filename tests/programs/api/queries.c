/// The rest of omp.h links on the device, and returns values that agree with each other and the
/// host.
// spmdized: 1
#include "../support/check.h"

static void test_devices(int device, int count, int initial) {
  CHECK_EQ(omp_is_initial_device(), 0);
  CHECK_EQ(omp_get_device_num(), device);
  CHECK_EQ(omp_get_num_devices(), count);
  CHECK(omp_get_initial_device() == initial || omp_get_initial_device() == -1);
  CHECK(omp_get_num_procs() >= 1);
  omp_set_default_device(omp_get_default_device());
}

static void test_places(void) {
  int list[1] = {-7};
  CHECK_EQ(omp_get_proc_bind(), omp_proc_bind_false);
  CHECK_EQ(omp_get_num_places(), 0);
  CHECK_EQ(omp_get_place_num(), -1);
  CHECK_EQ(omp_get_place_num_procs(0), 0);
  CHECK_EQ(omp_get_partition_num_places(), 0);
  omp_get_place_proc_ids(0, list);
  omp_get_partition_place_nums(list);
  CHECK_EQ(list[0], -7);
}

static void test_settings(void) {
  omp_set_dynamic(0);
  CHECK_EQ(omp_get_dynamic(), 0);
#pragma clang diagnostic ignored "-Wdeprecated-declarations"
  omp_set_nested(0);
  CHECK_EQ(omp_get_nested(), 0);
  CHECK(omp_get_supported_active_levels() >= 1);
  CHECK(omp_get_max_task_priority() >= 0);
  CHECK(omp_get_max_teams() >= 0);
  CHECK(omp_get_teams_thread_limit() >= 0);
}

static void test_clock_advances(void) {
  double start = omp_get_wtime(), now = start;
  CHECK(omp_get_wtick() > 0 && omp_get_wtick() < 1e-3);
  for (int spin = 0; spin < 1000000 && now == start; spin++) now = omp_get_wtime();
  CHECK(now > start);
}

static int is_same_text(const char *a, const char *b) {
  while (*a && *a == *b) a++, b++;
  return *a == *b;
}

static void test_affinity_formats(void) {
  char text[40];
#pragma omp masked
  {
    omp_set_affinity_format("n=%n");
    CHECK_EQ(omp_get_affinity_format(text, sizeof text), 4);
    CHECK(is_same_text(text, "n=%n"));
  }
#pragma omp barrier
  if (omp_get_thread_num() != 12) return;
  CHECK_EQ(omp_capture_affinity(text, sizeof text, "%n of %{num_threads}, %0.3L%%"), 14);
  CHECK(is_same_text(text, "12 of 40, 001%"));
  CHECK_EQ(omp_capture_affinity(text, 4, NULL), 4);
  CHECK(is_same_text(text, "n=1"));
  omp_display_affinity("thread %n of team %t");
}
// prints: thread 12 of team 0

int main(void) {
  int count = omp_get_num_devices(), initial = omp_get_initial_device();
  for (int device = 0; device < count; device++) {
#pragma omp target device(device)
    test_devices(device, count, initial);
  }
#pragma omp target
  test_places(), test_settings(), test_clock_advances();
#pragma omp target parallel num_threads(40)
  test_places(), test_settings(), test_affinity_formats();
  return check_summary();
}
