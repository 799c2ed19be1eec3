#include "../launch.cuh"
#include "../reduce.cuh"

enum { THREADS = 256 };

__global__ void kernel(int n, const double *__restrict__ x, const double *__restrict__ y, double *total) {
  double sum = 0;
  for (int i = blockIdx.x * THREADS + threadIdx.x; i < n; i += gridDim.x * THREADS) sum += x[i] * y[i];
  sum = sum_block<THREADS>(sum);
  if (threadIdx.x == 0) atomicAdd(total, sum);
}

extern "C" double dot(int n, const double *x, const double *y) {
  return reduce_on_device(0.0, [&](double *total) {
    kernel<<<get_resident_block_count(n, THREADS), THREADS>>>(n, to_device(x), to_device(y), total);
  });
}
