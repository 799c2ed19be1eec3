// Measures a region: the call of a kernel's version, from its first launch to the end of its last wait.
//
// Each run prints its wall-clock nanoseconds and the bytes that the simulated driver copied, and brackets its driver
// calls in the simulator's call log.
#include <dlfcn.h>
#include <time.h>

#include "device_data.h"

static int run_count = 1;

static void append_marker(const char *marker) {
  const char *path = getenv("WARPOMP_SIM_CALL_LOG");
  if (!path) return;
  FILE *call_log = fopen(path, "a");
  REQUIRE_SUCCESS(!call_log || fprintf(call_log, "# %s\n", marker) < 0 || fclose(call_log));
}

// 0 on a GPU.
static long long get_copied_bytes(void) {
  void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
  long long (*get_count)(void) = driver ? (long long (*)(void))dlsym(driver, "warpompGetCopiedBytes") : NULL;
  return get_count ? get_count() : 0;
}

static long long get_nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000LL + now.tv_nsec;
}

// The arrays hold the results of the first run afterwards. Later runs only give more timings.
#define MEASURE_REGION(call, is_present)                                                                               \
  do {                                                                                                                 \
    for (int i = 0; i < array_count; i++) create_device_copy(&arrays[i], is_present);                                  \
    for (int run = 0; run < run_count; run++) {                                                                        \
      append_marker("begin");                                                                                          \
      long long start_bytes = get_copied_bytes(), start_time = get_nanoseconds();                                      \
      call;                                                                                                            \
      long long nanoseconds = get_nanoseconds() - start_time;                                                          \
      append_marker("end");                                                                                            \
      printf("region: %lld %lld\n", nanoseconds, get_copied_bytes() - start_bytes);                                    \
      for (int i = 0; is_present && run == 0 && i < array_count; i++) copy_to_host(&arrays[i]);                        \
    }                                                                                                                  \
  } while (0)

#define MEASURE(call) MEASURE_REGION(call, 1)
// The region copies its arrays itself.
#define MEASURE_WITH_TRANSFERS(call) MEASURE_REGION(call, 0)
