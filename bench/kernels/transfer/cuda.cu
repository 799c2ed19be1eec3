#include "../launch.cuh"

enum { THREADS = 256 };

__global__ void kernel(int n, const double *__restrict__ x, const double *__restrict__ y, double *sum) {
  int i = blockIdx.x * THREADS + threadIdx.x;
  if (i < n) sum[i] = x[i] + y[i];
}

extern "C" void add_vectors(int n, const double *x, const double *y, double *sum) {
  cudaMemcpyAsync(to_device((double *)x), x, n * sizeof *x, cudaMemcpyHostToDevice);
  cudaMemcpyAsync(to_device((double *)y), y, n * sizeof *y, cudaMemcpyHostToDevice);
  kernel<<<get_block_count(n, THREADS), THREADS>>>(n, to_device(x), to_device(y), to_device(sum));
  cudaMemcpy(sum, to_device(sum), n * sizeof *sum, cudaMemcpyDeviceToHost);
}
