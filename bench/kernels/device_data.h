// Device copies of the problem's arrays, made outside the measured region.
//
// For an OpenMP version they are present, so its map clauses move nothing. A CUDA version looks them up.
#include <stdio.h>
#include <stdlib.h>

struct array {
  void *host, *device;
  size_t bytes;
};

static struct array arrays[16];
static int array_count;

static void require_success(int status, const char *call) {
  if (status) {
    fprintf(stderr, "%s failed with status %d\n", call, status);
    exit(2);
  }
}

#define REQUIRE_SUCCESS(call) require_success(call, #call)

#ifdef CUDA_VERSION_OF_KERNEL
#include <cuda_runtime_api.h>

void *find_device_copy(const void *host) {
  for (int i = 0; i < array_count; i++)
    if (arrays[i].host == host) return arrays[i].device;
  abort();
}

// Even a CUDA program that copies in every step allocates only once.
static void create_device_copy(struct array *array, int is_present) {
  REQUIRE_SUCCESS(cudaMalloc(&array->device, array->bytes));
  if (is_present) REQUIRE_SUCCESS(cudaMemcpy(array->device, array->host, array->bytes, cudaMemcpyHostToDevice));
  REQUIRE_SUCCESS(cudaDeviceSynchronize());
}

static void copy_to_host(struct array *array) {
  REQUIRE_SUCCESS(cudaMemcpy(array->host, array->device, array->bytes, cudaMemcpyDeviceToHost));
}
#else
#include <omp.h>

static void create_device_copy(struct array *array, int is_present) {
  if (!is_present) return;
  REQUIRE_SUCCESS(!(array->device = omp_target_alloc(array->bytes, 0)));
  REQUIRE_SUCCESS(omp_target_memcpy(array->device, array->host, array->bytes, 0, 0, 0, omp_get_initial_device()));
  REQUIRE_SUCCESS(omp_target_associate_ptr(array->host, array->device, array->bytes, 0, 0));
}

static void copy_to_host(struct array *array) {
  REQUIRE_SUCCESS(omp_target_memcpy(array->host, array->device, array->bytes, 0, 0, omp_get_initial_device(), 0));
}
#endif
