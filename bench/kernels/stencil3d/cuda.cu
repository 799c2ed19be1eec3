enum { BLOCK_WIDTH = 32, BLOCK_HEIGHT = 8 };

#ifdef __CUDACC__
extern "C" __global__ void kernel(int n, const double *__restrict__ u, double *out) {
  int i = 1 + blockIdx.x * BLOCK_WIDTH + threadIdx.x, j = 1 + blockIdx.y * BLOCK_HEIGHT + threadIdx.y,
      k = 1 + blockIdx.z;
  if (i >= n - 1 || j >= n - 1) return;
  int index = (k * n + j) * n + i;
  out[index] =
      u[index - 1] + u[index + 1] + u[index - n] + u[index + n] + u[index - n * n] + u[index + n * n] - 6 * u[index];
}
#else
#include "../launch.h"

void laplacian(int n, const double *u, double *out) {
  struct extent grid = {get_block_count(n - 2, BLOCK_WIDTH), get_block_count(n - 2, BLOCK_HEIGHT), n - 2},
                block = {BLOCK_WIDTH, BLOCK_HEIGHT, 1};
  LAUNCH(grid, block, VALUE(n), TO(u, n * n * n), TOFROM(out, n * n * n));
}
#endif
