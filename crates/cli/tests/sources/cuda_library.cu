// CUDA functions that cuda_caller.c calls.

__global__ void reverse(int *values, bool has_barrier) {
  __shared__ int staged[64];
  staged[threadIdx.x] = values[threadIdx.x];
  if (has_barrier) __syncthreads();
  values[threadIdx.x] = staged[63 - threadIdx.x];
}

extern "C" int reverse_on_device(int *values, int has_barrier) {
  reverse<<<1, 64>>>(values, has_barrier);
  return cudaDeviceSynchronize();
}

extern "C" int create_graph() {
  cudaGraph_t graph;
  return cudaGraphCreate(&graph, 0);
}
