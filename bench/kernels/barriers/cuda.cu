#include "../launch.cuh"
#include "rod.h"

__global__ void kernel(int steps, double *heat) {
  __shared__ double cell[2][CELLS];
  int i = threadIdx.x;
  double value = heat[blockIdx.x * CELLS + i];
  for (int step = 0; step < steps; step++) {
    double *old = cell[step % 2];
    old[i] = value;
    __syncthreads();
    if (i > 0 && i < CELLS - 1) value = 0.25 * (old[i - 1] + old[i + 1]) + 0.5 * value;
  }
  heat[blockIdx.x * CELLS + i] = value;
}

extern "C" void diffuse(int rods, int steps, double *heat) {
  kernel<<<rods, CELLS>>>(steps, to_device(heat));
  cudaDeviceSynchronize();
}
