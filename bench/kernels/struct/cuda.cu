#include "../launch.cuh"
#include "../reduce.cuh"
#include "moments.h"

enum { THREADS = 256 };

__device__ moments add(moments a, moments b) { return {a.mass + b.mass, a.x + b.x, a.y + b.y, a.z + b.z}; }

__global__ void kernel(int n, const double *__restrict__ mass, const double *__restrict__ x,
                       const double *__restrict__ y, const double *__restrict__ z, moments *out) {
  moments thread_totals = {};
  for (int i = blockIdx.x * THREADS + threadIdx.x; i < n; i += gridDim.x * THREADS)
    thread_totals = add(thread_totals, {mass[i], mass[i] * x[i], mass[i] * y[i], mass[i] * z[i]});
  thread_totals = reduce_block<THREADS>(thread_totals, [](moments a, moments b) { return add(a, b); });
  if (threadIdx.x == 0) {
    atomicAdd(&out->mass, thread_totals.mass);
    atomicAdd(&out->x, thread_totals.x);
    atomicAdd(&out->y, thread_totals.y);
    atomicAdd(&out->z, thread_totals.z);
  }
}

extern "C" void compute_moments(int n, const double *mass, const double *x, const double *y, const double *z, moments *out) {
  *out = reduce_on_device(moments{}, [&](moments *total) {
    kernel<<<get_resident_block_count(n, THREADS), THREADS>>>(n, to_device(mass), to_device(x), to_device(y),
                                                              to_device(z), total);
  });
}
