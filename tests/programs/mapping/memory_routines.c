/// The device memory routines, on every device.
// flags: -fopenmp-version=51
#include "../support/check.h"

enum { N = 24, BYTES = N * sizeof(int) };

static void test_copies(int device, int peer) {
  int host = omp_get_initial_device(), source[N], actual[N] = {0};
  for (int i = 0; i < N; i++) source[i] = i;
  int *first = omp_target_alloc(BYTES, device), *second = omp_target_alloc(BYTES, peer);
  CHECK_EQ(omp_target_memcpy(first, source, BYTES, 0, 0, device, host), 0);
#pragma omp target device(device) is_device_ptr(first)
  first[3] = 300 + omp_get_device_num();
  CHECK(omp_target_memset(second, 0xff, BYTES, peer) == second);
  CHECK_EQ(omp_target_memcpy(second, first, 8, 4, 8, peer, device), 0);
  CHECK_EQ(omp_target_memcpy(actual, second, BYTES, 0, 0, host, peer), 0);
  CHECK(actual[0] == -1 && actual[1] == 2 && actual[2] == 300 + device && actual[3] == -1);

  size_t volume[] = {2, 2, 3}, shape[] = {2, 3, 4}, source_offsets[] = {0, 1, 1}, origin[] = {0, 0, 0};
  CHECK(omp_target_memcpy_rect(NULL, NULL, 0, 0, NULL, NULL, NULL, NULL, NULL, host, device) >= 3);
  CHECK_EQ(omp_target_memcpy_rect(actual, first, sizeof(int), 3, volume, origin, source_offsets, volume, shape, host, device), 0);
  for (int i = 0; i < 12; i++) CHECK_EQ(actual[i], i / 6 * 12 + (i / 3 % 2 + 1) * 4 + i % 3 + 1);
  omp_target_free(first, device);
  omp_target_free(second, peer);
}

static void test_asynchronous_copies(int device) {
  int host = omp_get_initial_device(), source[N] = {0}, actual[N] = {0};
  int *buffer = omp_target_alloc(BYTES, device);
  omp_depend_t order;
#pragma omp depobj(order) depend(inout : source[0])
#pragma omp parallel num_threads(2)
#pragma omp single
  {
#pragma omp task depend(depobj : order) shared(source)
    source[N - 1] = 41;
    CHECK_EQ(omp_target_memcpy_async(buffer, source, BYTES, 0, 0, device, host, 1, &order), 0);
#pragma omp target device(device) is_device_ptr(buffer) nowait depend(depobj : order)
    buffer[N - 1]++;
    CHECK_EQ(omp_target_memcpy_async(actual, buffer, BYTES, 0, 0, host, device, 1, &order), 0);
#pragma omp taskwait
    CHECK_EQ(actual[N - 1], 42);
  }
#pragma omp depobj(order) destroy
  omp_target_free(buffer, device);
}

static void test_association(int device) {
  int values[4] = {1, 2, 3, 4}, *buffer = omp_target_alloc(BYTES, device);
  CHECK_EQ(omp_target_associate_ptr(values, buffer, sizeof values, 8, device), 0);
  CHECK(omp_get_mapped_ptr(values + 1, device) == buffer + 3);
#pragma omp target update device(device) to(values)
#pragma omp target device(device) map(tofrom : values)
  values[2] *= 10;
  CHECK_EQ(values[2], 3);
#pragma omp target update device(device) from(values)
  CHECK_EQ(values[2], 30);
  CHECK_EQ(omp_target_disassociate_ptr(values, device), 0);
  CHECK(!omp_target_is_present(values, device) && !omp_get_mapped_ptr(values, device));
  omp_target_free(buffer, device);
}

static void test_host_accessible_allocators(void) {
  int *pinned = omp_alloc(sizeof(int), llvm_omp_target_host_mem_alloc);
  int *managed = omp_alloc(sizeof(int), llvm_omp_target_shared_mem_alloc);
  *pinned = 20, *managed = 1;
#pragma omp target is_device_ptr(pinned, managed)
  *managed += (*pinned)++;
  CHECK(*pinned == 21 && *managed == 21);
  omp_free(pinned, llvm_omp_target_host_mem_alloc);
  omp_free(managed, llvm_omp_target_shared_mem_alloc);
}

int main(void) {
  int device_count = omp_get_num_devices();
  CHECK_EQ(omp_get_initial_device(), device_count);
  CHECK_EQ(omp_get_device_num(), device_count);
  CHECK(omp_target_is_present(&device_count, device_count) && !omp_target_alloc(0, 0));
  for (int device = 0; device < device_count; device++) {
    test_copies(device, (device + 1) % device_count);
    test_asynchronous_copies(device);
    test_association(device);
  }
  test_host_accessible_allocators();
  return check_summary();
}
