#include "../launch.cuh"

enum { BLOCK_WIDTH = 32, BLOCK_HEIGHT = 8 };

__global__ void kernel(int n, const double *__restrict__ from, double *to) {
  int i = 1 + blockIdx.x * BLOCK_WIDTH + threadIdx.x, j = 1 + blockIdx.y * BLOCK_HEIGHT + threadIdx.y;
  if (i >= n - 1 || j >= n - 1) return;
  int index = j * n + i;
  to[index] = 0.25 * (from[index - 1] + from[index + 1] + from[index - n] + from[index + n]);
}

extern "C" void relax(int n, int step_pairs, double *u, double *v) {
  dim3 grid(get_block_count(n - 2, BLOCK_WIDTH), get_block_count(n - 2, BLOCK_HEIGHT)), block(BLOCK_WIDTH, BLOCK_HEIGHT);
  u = to_device(u), v = to_device(v);
  for (int pair = 0; pair < step_pairs; pair++) {
    kernel<<<grid, block>>>(n, u, v);
    kernel<<<grid, block>>>(n, v, u);
  }
  cudaDeviceSynchronize();
}
