#include "../launch.cuh"

enum { THREADS = 256 };

__global__ void kernel(int n, double scalar, const double *__restrict__ b, const double *__restrict__ c,
                       double *a) {
  int i = blockIdx.x * THREADS + threadIdx.x;
  if (i < n) a[i] = b[i] + scalar * c[i];
}

extern "C" void triad(int n, double scalar, const double *b, const double *c, double *a) {
  kernel<<<get_block_count(n, THREADS), THREADS>>>(n, scalar, to_device(b), to_device(c), to_device(a));
  cudaDeviceSynchronize();
}
