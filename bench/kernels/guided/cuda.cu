#include "../launch.cuh"

enum { THREADS = 128 };

#include "orbit.h"

__global__ void kernel(int width, int *image) {
  int pixel = blockIdx.y * THREADS + threadIdx.x;
  if (pixel < width) image[blockIdx.x * width + pixel] = escape_time(pixel, width, blockIdx.x, gridDim.x);
}

extern "C" void render(int lines, int width, int *image) {
  kernel<<<dim3(lines, get_block_count(width, THREADS)), THREADS>>>(width, to_device(image));
  cudaDeviceSynchronize();
}
