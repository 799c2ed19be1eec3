#include "../launch.cuh"

enum { THREADS = 256 };

#define DEVICE __device__
#include "laws.h"

__global__ void kernel(int n, const int *__restrict__ law, const double *__restrict__ base,
                       const double *__restrict__ slope, const double *__restrict__ temperature,
                       double *out) {
  int i = blockIdx.x * THREADS + threadIdx.x;
  if (i < n) out[i] = conductivity(law[i], base[i], slope[i], temperature[i]);
}

extern "C" void compute_conductivity(int n, const int *law, const double *base, const double *slope, const double *temperature,
                                     double *out) {
  kernel<<<get_block_count(n, THREADS), THREADS>>>(n, to_device(law), to_device(base), to_device(slope),
                                                   to_device(temperature), to_device(out));
  cudaDeviceSynchronize();
}
