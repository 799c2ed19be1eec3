// A kernel adds to a page of the host that nothing maps to the device.
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#ifdef UNIFIED
#pragma omp requires unified_shared_memory
#endif

static void add_indices(int *page, int stride) {
#pragma omp target parallel for num_threads(64) is_device_ptr(page)
  for (int i = 0; i < 64; i++) page[i * stride] += i;
}

int update_page(const char *scenario) {
  int *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  add_indices(page, 1);
  if (!strcmp(scenario, "unmapped")) munmap(page, 4096);
  if (!strcmp(scenario, "no-access")) mprotect(page, 4096, PROT_NONE);
  if (!strcmp(scenario, "read-only")) mprotect(page, 4096, PROT_READ);
  add_indices(page, strcmp(scenario, "race") != 0);
  printf("%d\n", page[21]);
  return 0;
}

#ifndef LIBRARY
int main(int argc, char **argv) { return update_page(argc > 1 ? argv[1] : ""); }
#endif
