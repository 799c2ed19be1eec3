// A block-wide reduction by shuffles, with one barrier, for any trivially copyable type.

template <class T> __device__ T shuffle_down(T value, int offset) {
  static_assert(sizeof(T) % sizeof(int) == 0, "values are shuffled as whole words");
  int words[sizeof(T) / sizeof(int)];
  memcpy(words, &value, sizeof value);
#pragma unroll
  for (int &word : words) word = __shfl_down_sync(~0u, word, offset);
  memcpy(&value, words, sizeof value);
  return value;
}

template <int LANES, class T, class Combine> __device__ T reduce_lanes(T value, Combine combine) {
#pragma unroll
  for (int offset = LANES / 2; offset; offset /= 2) value = combine(value, shuffle_down(value, offset));
  return value;
}

// Every thread of the block calls this, once. Thread 0 gets the result.
template <int THREADS, class T, class Combine> __device__ T reduce_block(T value, Combine combine) {
  constexpr int WARPS = THREADS / 32;
  __shared__ T warp_results[WARPS];
  value = reduce_lanes<32>(value, combine);
  if (threadIdx.x % 32 == 0) warp_results[threadIdx.x / 32] = value;
  __syncthreads();
  return threadIdx.x < 32 ? reduce_lanes<WARPS>(warp_results[threadIdx.x % WARPS], combine) : value;
}

template <int THREADS> __device__ double sum_block(double value) {
  return reduce_block<THREADS>(value, [](double a, double b) { return a + b; });
}
