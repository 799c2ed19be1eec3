// Kernels whose counts costs.rs pins.
#include <omp.h>

void allocations(void) {
#pragma omp target teams distribute parallel for num_teams(8) thread_limit(256)
  for (int i = 0; i < 8 * 256; i++) {
    volatile int *block = omp_alloc((1 + i % 300) * sizeof *block, omp_default_mem_alloc);
    *block = i;
    omp_free((void *)block, omp_default_mem_alloc);
  }
}

void detached_tasks(void) {
  int cells[64] = {0};
#pragma omp target parallel num_threads(64)
  {
    omp_event_handle_t event = 0;
#pragma omp task detach(event)
    cells[omp_get_thread_num()]++;
    omp_fulfill_event(event);
  }
}

int main(void) { allocations(), detached_tasks(); }
