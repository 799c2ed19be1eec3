/// An interop object's `targetsync` is a CUDA stream, ordered with target regions by dependences.
// flags: -fopenmp-version=51 -ldl
// not libomptarget: it creates no interop object for CUDA
#include <dlfcn.h>

#include "../support/check.h"

typedef int (*fill_function)(void *address, unsigned char value, size_t count, void *stream);

int main(void) {
  unsigned char bytes[16] = {0};
  int status = -1;
  omp_interop_t handle = omp_interop_none;
#pragma omp target data map(tofrom : bytes)
  {
#pragma omp target nowait depend(out : bytes)
    bytes[0] = bytes[15] = 1;
#pragma omp interop init(targetsync : handle) depend(inout : bytes)
    CHECK_EQ(omp_get_interop_int(handle, omp_ipr_device_num, &status), omp_get_default_device());
    CHECK_EQ(status, omp_irc_success);
    void *stream = omp_get_interop_ptr(handle, omp_ipr_targetsync, &status);
    CHECK(stream && status == omp_irc_success);

    fill_function fill = (fill_function)dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuMemsetD8Async");
    CHECK_EQ(fill(omp_get_mapped_ptr(bytes, omp_get_default_device()), 7, 8, stream), 0);
#pragma omp interop use(handle) depend(inout : bytes)
#pragma omp target depend(inout : bytes)
    bytes[15] += bytes[0];
    CHECK_EQ(fill(omp_get_mapped_ptr(bytes, omp_get_default_device()), 9, 4, stream), 0);
#pragma omp interop destroy(handle)
  }
  CHECK(bytes[0] == 9 && bytes[7] == 7 && bytes[15] == 8);
  return check_summary();
}
