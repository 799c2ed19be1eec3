// With MAIN_FILE, calls inline functions; without, holds the copies of them that the linker chooses.
#include <cassert>
#include <omp.h>

inline int read_device_value(int *device_value) {
  int value;
  omp_target_memcpy(&value, device_value, sizeof value, 0, 0, omp_get_initial_device(), 0);
  return value;
}

[[gnu::noinline]] inline void increment_if(bool condition, int *device_value) {
  if (!condition) return;
#pragma omp target is_device_ptr(device_value)
  ++*device_value;
}

[[gnu::noinline]] inline void check_and_increment(int expected, int *device_value) {
  if (expected > 0) assert(read_device_value(device_value) == expected);
  increment_if(true, device_value);
}

#ifdef MAIN_FILE
int main() {
  int *device_value = static_cast<int *>(omp_target_alloc(sizeof(int), 0));
  for (int step = 1; step <= 3; step++) {
#pragma omp target is_device_ptr(device_value)
    *device_value = step;
    increment_if(false, device_value);
    assert(read_device_value(device_value) == step);
#pragma omp target is_device_ptr(device_value)
    *device_value = 10 * step;
    check_and_increment(10 * step, device_value);
  }
}
#else
auto *used_function = check_and_increment;
#endif
