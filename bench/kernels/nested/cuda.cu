#include "../launch.cuh"

enum { THREADS = 256 };

__global__ void kernel(int n, int length, const double *__restrict__ a, const double *__restrict__ x,
                       double *y) {
  int i = blockIdx.x * THREADS + threadIdx.x;
  if (i < n) y[i] += a[i / length] * x[i];
}

extern "C" void batch_axpy(int vectors, int length, const double *a, const double *x, double *y) {
  int n = vectors * length;
  kernel<<<get_block_count(n, THREADS), THREADS>>>(n, length, to_device(a), to_device(x), to_device(y));
  cudaDeviceSynchronize();
}
