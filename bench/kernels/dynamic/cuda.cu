#include "../launch.cuh"

enum { THREADS = 128 };

// The hardware schedules blocks dynamically.
__global__ void kernel(int n, const int *__restrict__ a, const int *__restrict__ b, int *divisor) {
  int i = blockIdx.x * THREADS + threadIdx.x;
  if (i >= n) return;
  int larger = a[i], smaller = b[i];
  while (smaller) {
    int rest = larger % smaller;
    larger = smaller;
    smaller = rest;
  }
  divisor[i] = larger;
}

extern "C" void compute_gcds(int n, const int *a, const int *b, int *divisor) {
  kernel<<<get_block_count(n, THREADS), THREADS>>>(n, to_device(a), to_device(b), to_device(divisor));
  cudaDeviceSynchronize();
}
