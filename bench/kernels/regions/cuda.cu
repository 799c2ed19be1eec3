#include <stdio.h>

#include "../launch.cuh"

// A block per system, and a thread per unknown, which stays in a register.
__global__ void kernel(const double *__restrict__ lower, double *b) {
  // Alternate slots let a column be published while the last is still being read.
  __shared__ double solved[2];
  int order = blockDim.x, i = threadIdx.x;
  double x = b[blockIdx.x * order + i];
  for (int k = 0; k < order; k++) {
    double entry = lower[k * order + i];
    if (i == k) {
      if (entry == 0) printf("system %d: zero pivot in column %d\n", blockIdx.x, k);
      solved[k % 2] = x /= entry;
    }
    __syncthreads();
    if (i > k) x -= entry * solved[k % 2];
  }
  b[blockIdx.x * order + i] = x;
}

extern "C" void substitute(int systems, int order, const double *lower, double *b) {
  kernel<<<systems, order>>>(to_device(lower), to_device(b));
  cudaDeviceSynchronize();
}
