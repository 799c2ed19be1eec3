#include "../launch.cuh"
#include "bins.h"

enum { THREADS = 256 };

struct histogram {
  int sums[BINS];
};

__global__ void kernel(int n, const int *__restrict__ bin, const int *__restrict__ weight, histogram *total) {
  __shared__ int sums[BINS];
  if (threadIdx.x < BINS) sums[threadIdx.x] = 0;
  __syncthreads();
  for (int i = blockIdx.x * THREADS + threadIdx.x; i < n; i += gridDim.x * THREADS) atomicAdd(&sums[bin[i]], weight[i]);
  __syncthreads();
  if (threadIdx.x < BINS) atomicAdd(&total->sums[threadIdx.x], sums[threadIdx.x]);
}

extern "C" void sum_bins(int n, const int *bin, const int *weight, int *out) {
  histogram result = reduce_on_device(histogram{}, [&](histogram *total) {
    kernel<<<get_resident_block_count(n, THREADS), THREADS>>>(n, to_device(bin), to_device(weight), total);
  });
  memcpy(out, result.sums, sizeof result.sums);
}
