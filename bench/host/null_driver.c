// A layer over the simulated CUDA driver. Once the program has called `disable_driver`, every
// function that a region calls in the steady state returns success and does nothing.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>

static int is_disabled;

void disable_driver(void) { is_disabled = 1; }

// No function takes more than these 11 words. It ignores those that it does not declare.
#define WORDS(type) type a, type b, type c, type d, type e, type f, type g, type h, type i, type j, type k
#define FORWARD(name) ((int (*)(WORDS(uintptr_t)))dlsym(RTLD_NEXT, #name))(WORDS())
#define NO_OP(name) \
  int name(WORDS(uintptr_t)) { return is_disabled ? 0 : FORWARD(name); }

NO_OP(cuCtxSetCurrent)
NO_OP(cuCtxSynchronize)
NO_OP(cuEventQuery)
NO_OP(cuEventRecord)
NO_OP(cuEventSynchronize)
NO_OP(cuLaunchHostFunc)
NO_OP(cuLaunchKernel)
NO_OP(cuMemFree_v2)
NO_OP(cuMemcpyDtoHAsync_v2)
NO_OP(cuMemcpyHtoDAsync_v2)
NO_OP(cuStreamQuery)
NO_OP(cuStreamSynchronize)
NO_OP(cuStreamWaitEvent)

int cuMemAlloc_v2(WORDS(uintptr_t)) {
  static uintptr_t next_address = 1ul << 46;
  if (!is_disabled) return FORWARD(cuMemAlloc_v2);
  *(uintptr_t *)a = next_address;
  next_address += (b + 511) / 512 * 512;
  return 0;
}
