/// `omp_target_is_accessible` is true of exactly the host memory that a kernel can use.
// flags: -fopenmp-version=51
// not libomptarget: it does not query the driver
#include "../support/check.h"

int main(void) {
  int device = omp_get_default_device(), pageable = 1;
  int *pinned = omp_alloc(sizeof(int), llvm_omp_target_host_mem_alloc), *addresses[] = {pinned, &pageable};
  *pinned = 1;
  CHECK(omp_target_is_accessible(pinned, sizeof(int), device));
  CHECK(omp_target_is_accessible(&pageable, sizeof(int), omp_get_initial_device()));
  for (int i = 0; i < LENGTH(addresses); i++) {
    int *address = addresses[i];
    if (!omp_target_is_accessible(address, sizeof(int), device)) continue;
#pragma omp target is_device_ptr(address)
    ++*address;
    CHECK_EQ(*address, 2);
  }
  omp_free(pinned, llvm_omp_target_host_mem_alloc);
  return check_summary();
}
