#include "../launch.cuh"

enum { BLOCK_WIDTH = 32, BLOCK_HEIGHT = 8 };

__global__ void kernel(int n, const double *__restrict__ u, double *out) {
  int i = 1 + blockIdx.x * BLOCK_WIDTH + threadIdx.x, j = 1 + blockIdx.y * BLOCK_HEIGHT + threadIdx.y;
  if (i >= n - 1 || j >= n - 1) return;
  int index = j * n + i;
  out[index] = u[index - 1] + u[index + 1] + u[index - n] + u[index + n] - 4 * u[index];
}

extern "C" void laplacian(int n, const double *u, double *out) {
  dim3 grid(get_block_count(n - 2, BLOCK_WIDTH), get_block_count(n - 2, BLOCK_HEIGHT));
  kernel<<<grid, dim3(BLOCK_WIDTH, BLOCK_HEIGHT)>>>(n, to_device(u), to_device(out));
  cudaDeviceSynchronize();
}
