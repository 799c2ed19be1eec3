#include "../launch.cuh"

enum { THREADS = 128 };

// The rows are too short to share among a warp.
__global__ void kernel(int rows, const int *__restrict__ start, const int *__restrict__ column,
                       const double *__restrict__ value, const double *__restrict__ x, double *y) {
  int row = blockIdx.x * THREADS + threadIdx.x;
  if (row >= rows) return;
  double sum = 0;
  for (int k = start[row], end = start[row + 1]; k < end; k++) sum += value[k] * x[column[k]];
  y[row] = sum;
}

extern "C" void spmv(int rows, const int *start, const int *column, const double *value, const double *x, double *y) {
  kernel<<<get_block_count(rows, THREADS), THREADS>>>(rows, to_device(start), to_device(column), to_device(value),
                                                      to_device(x), to_device(y));
  cudaDeviceSynchronize();
}
