// The host side of a CUDA version.

extern "C" void *find_device_copy(const void *host);

template <class T> T *to_device(T *host) { return (T *)find_device_copy(host); }

inline unsigned get_block_count(int n, int per_block) { return (n + per_block - 1) / per_block; }

// For a grid-stride loop: as many blocks as the device holds at once, or as the loop can use.
inline unsigned get_resident_block_count(int n, int threads) {
  static int multiprocessors;
  if (!multiprocessors) cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0);
  return min(get_block_count(n, threads), multiprocessors * (2048u / threads));
}

// Gives `launch` a device variable that holds `value`, waits, and returns the variable's new value.
template <class T, class Launch> T reduce_on_device(T value, Launch launch) {
  static T *variable;
  if (!variable) cudaMalloc(&variable, sizeof value);
  cudaMemcpyAsync(variable, &value, sizeof value, cudaMemcpyHostToDevice);
  launch(variable);
  cudaMemcpy(&value, variable, sizeof value, cudaMemcpyDeviceToHost);
  return value;
}
