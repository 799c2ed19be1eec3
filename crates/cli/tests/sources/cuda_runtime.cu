// Checks the CUDA runtime API against what NVIDIA documents. Prints "ok" last.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(1)))
#define CHECK(call) EXPECT((call) == cudaSuccess)

enum { COUNT = 300 };

__constant__ int weights[4] = {1, 2, 3, 4};
__device__ int total;

struct Scale {
  char tag;
  double factor;
};

template <class T> __global__ void scale(T *values, Scale by, int count) {
  int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) values[index] *= by.factor;
}

__global__ void add_weighted(const int *__restrict__ values) {
  extern __shared__ int staged[];
  staged[threadIdx.x] = values[threadIdx.x] * weights[threadIdx.x % 4];
  __syncthreads();
  int sum = staged[threadIdx.x] + staged[threadIdx.x ^ 32];
  for (int offset = 16; offset; offset /= 2) sum += __shfl_down_sync(~0u, sum, offset);
  if (threadIdx.x == 0) atomicAdd(&total, sum);
}

// Reverses 32 vectors through shared memory, and replaces each one's first element with its second.
__global__ void reverse_asynchronously(int4 *vectors) {
  __shared__ int4 staged[32];
  unsigned to = __cvta_generic_to_shared(&staged[threadIdx.x]);
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16; cp.async.wait_all;"
               "cp.async.ca.shared.global [%0], [%1+4], 4, 4; cp.async.commit_group; cp.async.wait_group 0;"
               :: "r"(to), "l"(vectors + threadIdx.x) : "memory");
  __syncthreads();
  vectors[threadIdx.x] = staged[31 - threadIdx.x];
}

__global__ void print_message() { printf("ok\n"); }
__global__ void execute_trap() { __trap(); }

static void test_properties() {
  cudaDeviceProp properties;
  CHECK(cudaGetDeviceProperties(&properties, 0));
  EXPECT(!strcmp(properties.name, "warpomp simulator") && properties.totalGlobalMem == 80ull << 30);
  EXPECT(properties.warpSize == 32 && properties.maxGridSize[2] == 65535 && properties.totalConstMem == 65536);
  EXPECT(properties.multiProcessorCount == 132 && properties.canMapHostMemory && properties.concurrentKernels);
  EXPECT(properties.l2CacheSize == 50 << 20 && properties.maxThreadsPerMultiProcessor == 2048);
  EXPECT(properties.sharedMemPerBlockOptin == 227 << 10 && properties.reservedSharedMemPerBlock == 1024);
  printf("sm_%d%d\n", properties.major, properties.minor);

  cudaFuncAttributes attributes;
  int block_count;
  CHECK(cudaFuncGetAttributes(&attributes, add_weighted));
  EXPECT(attributes.numRegs > 0 && attributes.maxThreadsPerBlock == 1024);
  CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&block_count, add_weighted, 256, 0));
  EXPECT(block_count == 8);
}

static void test_streams() {
  int *pinned, *device, *managed;
  cudaStream_t first, second;
  cudaEvent_t start, end;
  CHECK(cudaMallocHost(&pinned, COUNT * sizeof(int)));
  CHECK(cudaMalloc(&device, COUNT * sizeof(int)));
  CHECK(cudaMallocManaged(&managed, COUNT * sizeof(int)));
  CHECK(cudaStreamCreate(&first));
  CHECK(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
  CHECK(cudaEventCreate(&start));
  CHECK(cudaEventCreate(&end));
  for (int i = 0; i < COUNT; i++) pinned[i] = i;
  CHECK(cudaEventRecord(start, first));
  CHECK(cudaMemcpyAsync(device, pinned, COUNT * sizeof(int), cudaMemcpyHostToDevice, first));
  scale<<<3, 128, 0, first>>>(device, Scale{'a', 3}, COUNT);
  CHECK(cudaEventRecord(end, first));
  CHECK(cudaStreamWaitEvent(second, end));
  CHECK(cudaMemcpyAsync(managed, device, COUNT * sizeof(int), cudaMemcpyDefault, second));
  scale<<<3, 128, 0, second>>>(managed, Scale{'b', 2}, COUNT);
  CHECK(cudaStreamSynchronize(second));
  for (int i = 0; i < COUNT; i++) EXPECT(managed[i] == 6 * i);
  reverse_asynchronously<<<1, 32>>>((int4 *)managed);
  CHECK(cudaDeviceSynchronize());
  EXPECT(managed[0] == 6 * 125 && managed[1] == 6 * 125 && managed[3] == 6 * 127 && managed[127] == 6 * 3);
  float milliseconds;
  CHECK(cudaEventElapsedTime(&milliseconds, start, end));

  const void *pointers[] = {&milliseconds, pinned, device, managed};
  for (int type = cudaMemoryTypeUnregistered; type <= cudaMemoryTypeManaged; type++) {
    cudaPointerAttributes attributes;
    CHECK(cudaPointerGetAttributes(&attributes, pointers[type]));
    EXPECT(attributes.type == type);
  }
  CHECK(cudaFreeHost(pinned));
  CHECK(cudaFree(device));
  CHECK(cudaFree(managed));
}

static void test_pitched_copies() {
  char *device, rows[2][4] = {"abc", "def"}, result[3][5];
  size_t pitch;
  CHECK(cudaMallocPitch(&device, &pitch, 5, 3));
  CHECK(cudaMemset2D(device, pitch, '.', 5, 3));
  CHECK(cudaMemcpy2D(device + pitch + 1, pitch, rows, 4, 3, 2, cudaMemcpyHostToDevice));
  cudaMemcpy3DParms parameters = {};
  parameters.srcPtr = make_cudaPitchedPtr(device, pitch, 5, 3);
  parameters.dstPtr = make_cudaPitchedPtr(result, 5, 5, 3);
  parameters.extent = make_cudaExtent(5, 3, 1);
  parameters.kind = cudaMemcpyDeviceToHost;
  CHECK(cudaMemcpy3D(&parameters));
  EXPECT(!memcmp(result, "......abc..def.", 15));
}

// `total` and `weights` must have their initial values.
static void test_symbols() {
  int *device, weight = 10, result;
  CHECK(cudaMalloc(&device, 64 * sizeof(int)));
  CHECK(cudaMemset(device, 0xff, 64 * sizeof(int)));
  CHECK(cudaMemcpyToSymbol(weights, &weight, sizeof weight, sizeof weight));
  add_weighted<<<2, 64, 64 * sizeof(int)>>>(device);
  CHECK(cudaMemcpyFromSymbol(&result, total, sizeof result));
  EXPECT(result == -2 * 16 * (1 + 10 + 3 + 4));
}

static void test_errors() {
  int *device, host = 0;
  CHECK(cudaMalloc(&device, sizeof host));
  EXPECT(cudaMemcpy(&host, device, sizeof host, cudaMemcpyHostToDevice) == cudaErrorInvalidValue);
  EXPECT(cudaMemcpyToSymbol(total, &host, sizeof host, 1) == cudaErrorInvalidValue);
  EXPECT(cudaMemcpyToSymbol(host, &host, sizeof host) == cudaErrorInvalidSymbol);
  EXPECT(cudaMalloc(&device, 1ull << 50) == cudaErrorMemoryAllocation);
  EXPECT(cudaSetDevice(1) == cudaErrorInvalidDevice);
  print_message<<<1, 2048>>>();
  EXPECT(cudaPeekAtLastError() == cudaErrorInvalidConfiguration);
  EXPECT(!strcmp(cudaGetErrorName(cudaGetLastError()), "cudaErrorInvalidConfiguration"));
  CHECK(cudaGetLastError());
  execute_trap<<<1, 1>>>();
  EXPECT(cudaDeviceSynchronize() == cudaErrorLaunchFailure);
  EXPECT(cudaMalloc(&device, 4) == cudaErrorLaunchFailure);
}

int main() {
  test_properties();
  test_streams();
  test_pitched_copies();
  test_symbols();
  test_errors();
  CHECK(cudaDeviceReset());
  test_symbols();
  print_message<<<1, 1>>>();
}
