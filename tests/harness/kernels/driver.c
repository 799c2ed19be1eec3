// Kernels for the tests of the driver API.
#include "device.h"

u32 offset = 5;

KERNEL add(u32 *words, u64 amount) { words[GLOBAL_THREAD] += amount + offset; }

KERNEL count_threads(u32 *count) { __nvvm_atom_add_gen_i((int *)count, 1); }

KERNEL set_flag(volatile u32 *flag) { *flag = 1; }

KERNEL wait_for_flag(volatile u32 *flag, u32 *done) {
  while (!*flag)
    __asm__ volatile("nanosleep.u32 100;");
  *done = 1;
}

KERNEL trap(void) { __builtin_trap(); }

KERNEL print_number(u64 number) { vprintf("hello from %lu\n", &number); }

// Keeps so many values alive that a block of 1,024 threads cannot have enough registers.
KERNEL many_registers(volatile u32 *words) {
  enum { LIVE = 100 };
  u32 live[LIVE];
#pragma unroll
  for (int i = 0; i < LIVE; i++)
    live[i] = words[i];
  __syncthreads();
#pragma unroll
  for (int i = 0; i < LIVE; i++)
    if (THREAD == 0)
      words[LIVE - 1 - i] = live[i];
}

KERNEL reverse_in_dynamic_shared(u32 *words, u64 count) {
  extern __attribute__((address_space(3))) u32 staged[];
  for (u32 i = THREAD; i < count; i += THREADS)
    staged[i] = words[i];
  __syncthreads();
  for (u32 i = THREAD; i < count; i += THREADS)
    words[i] = staged[count - 1 - i];
}

// A frame of more than 256 bytes, and no bound on their number.
__attribute__((noinline)) u32 descend(u32 depth) {
  volatile u32 frame[64];
  frame[depth % 64] = depth;
  return depth == 0 ? 0 : descend(depth - 1) + frame[depth % 64];
}

KERNEL recurse(u32 *sum, u64 depth) { *sum = descend(depth); }

// More than the default stack, but with a bound that the driver knows.
KERNEL large_frame(u32 *word) {
  volatile u32 frame[2048];
  frame[*word] = 7;
  *word = frame[*word];
}

KERNEL try_malloc(u32 *succeeded, u64 bytes) {
  void *volatile block = malloc(bytes);
  *succeeded = block != 0;
  free(block);
}

KERNEL divide(float *quotient, u64 divisor) { *quotient = 1.0f / divisor; }
