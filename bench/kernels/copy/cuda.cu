#include "../launch.cuh"

enum { THREADS = 256 };

__global__ void kernel(int n, const double *__restrict__ from, double *to) {
  int i = blockIdx.x * THREADS + threadIdx.x;
  if (i < n) to[i] = from[i];
}

extern "C" void copy(int n, const double *from, double *to) {
  kernel<<<get_block_count(n, THREADS), THREADS>>>(n, to_device(from), to_device(to));
  cudaDeviceSynchronize();
}
