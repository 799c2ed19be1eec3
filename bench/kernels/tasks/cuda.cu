#include "../launch.cuh"

enum { THREADS = 256 };

__global__ void kernel(int n, const double *__restrict__ mass, const double *__restrict__ speed,
                       const double *__restrict__ height, double *energy) {
  int i = blockIdx.x * THREADS + threadIdx.x;
  if (i < n) energy[i] = 0.5 * mass[i] * speed[i] * speed[i] + 9.81 * mass[i] * height[i];
}

extern "C" void compute_energies(int n, const double *mass, const double *speed, const double *height, double *energy) {
  kernel<<<get_block_count(n, THREADS), THREADS>>>(n, to_device(mass), to_device(speed), to_device(height),
                                                   to_device(energy));
  cudaDeviceSynchronize();
}
