// Prints the H100 occupancy that the CUDA toolkit's calculator computes, for a range of kernels.
#include <cstdio>
#include <initializer_list>

#include "cuda_occupancy.h"

int main() {
  cudaOccDeviceProp h100;
  h100.computeMajor = 9;
  h100.maxThreadsPerBlock = 1024;
  h100.maxThreadsPerMultiprocessor = 2048;
  h100.regsPerBlock = h100.regsPerMultiprocessor = 65536;
  h100.warpSize = 32;
  h100.sharedMemPerBlock = 48 << 10;
  h100.sharedMemPerMultiprocessor = 228 << 10;
  h100.sharedMemPerBlockOptin = 227 << 10;
  h100.reservedSharedMemPerBlock = 1024;
  h100.numSms = 132;
  cudaOccDeviceState state;
  cudaOccFuncAttributes kernel;
  kernel.maxThreadsPerBlock = 1024;
  for (int registers = 1; registers <= 255; registers++)
    for (int shared : {0, 1, 6272, 6273, 13568, 13569, 49152})
      for (int threads : {1, 32, 33, 96, 128, 160, 384, 640, 1000, 1024}) {
        kernel.numRegs = registers;
        kernel.sharedSizeBytes = shared;
        cudaOccResult result;
        if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &h100, &kernel, &state, threads, 0))
          return 1;
        std::printf("%d %d %d %d\n", registers, shared, threads, result.activeBlocksPerMultiprocessor);
      }
}
