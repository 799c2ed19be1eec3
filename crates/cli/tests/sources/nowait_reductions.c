// Prints how much device memory and host heap many `nowait` reductions add, after the first few.
#include <dlfcn.h>
#include <malloc.h>
#include <stdio.h>

enum { WARM_UP_COUNT = 200, MEASURED_COUNT = 2000 };

static long run_reductions(int count) {
  long sum = 0;
  for (int step = 0; step < count; step++) {
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(32) reduction(+ : sum) nowait
    for (int i = 0; i < 2; i++) sum++;
#pragma omp taskwait
  }
  return sum;
}

static long get_free_device_bytes(void) {
  size_t free_bytes = 0, total_bytes;
  int (*query)(size_t *, size_t *) = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuMemGetInfo_v2");
  // This makes the device's context current.
#pragma omp target
  {}
  return query(&free_bytes, &total_bytes) ? -1 : free_bytes;
}

int main(void) {
  run_reductions(WARM_UP_COUNT);
  long free_bytes = get_free_device_bytes(), heap_bytes = mallinfo2().uordblks;
  long sum = run_reductions(MEASURED_COUNT);
  long heap_growth = mallinfo2().uordblks - heap_bytes;
  // An allocation takes at least 32 bytes.
  printf("sum %ld, device bytes %ld, host allocations per region %ld\n", sum, free_bytes - get_free_device_bytes(),
         heap_growth / 32 / MEASURED_COUNT);
  return free_bytes < 0;
}
