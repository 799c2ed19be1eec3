#include "../launch.cuh"
#include "../reduce.cuh"

enum { THREADS = 128 };

__global__ void kernel(int columns, const double *__restrict__ a, const double *__restrict__ x, double *y) {
  const double *row = a + blockIdx.x * columns;
  double sum = 0;
  for (int column = threadIdx.x; column < columns; column += THREADS) sum += row[column] * x[column];
  sum = sum_block<THREADS>(sum);
  if (threadIdx.x == 0) y[blockIdx.x] = sum;
}

extern "C" void matvec(int rows, int columns, const double *a, const double *x, double *y) {
  kernel<<<rows, THREADS>>>(columns, to_device(a), to_device(x), to_device(y));
  cudaDeviceSynchronize();
}
