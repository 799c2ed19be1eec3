#include <float.h>
#include <limits.h>

#include "../launch.cuh"
#include "../reduce.cuh"
#include "summary.h"

enum { THREADS = 256 };

// Atomics need whole words.
struct totals {
  double sum;
  float peak;
  int positive, lowest_level, flags;
};

__device__ totals combine(totals a, totals b) {
  return {a.sum + b.sum, fmaxf(a.peak, b.peak), a.positive + b.positive, min(a.lowest_level, b.lowest_level),
          a.flags | b.flags};
}

__global__ void kernel(int n, const float *__restrict__ value, const short *__restrict__ level,
                       const unsigned char *__restrict__ flag, totals *out) {
  totals thread_totals = {0, -FLT_MAX, 0, SHRT_MAX, 0};
  for (int i = blockIdx.x * THREADS + threadIdx.x; i < n; i += gridDim.x * THREADS)
    thread_totals = combine(thread_totals, {value[i], value[i], value[i] > 0, level[i], flag[i]});
  thread_totals = reduce_block<THREADS>(thread_totals, [](totals a, totals b) { return combine(a, b); });
  if (threadIdx.x == 0) {
    atomicAdd(&out->sum, thread_totals.sum);
    // As integers, positive floats keep their order and negative ones reverse it.
    if (thread_totals.peak >= 0)
      atomicMax((int *)&out->peak, __float_as_int(thread_totals.peak));
    else
      atomicMin((unsigned *)&out->peak, __float_as_uint(thread_totals.peak));
    atomicAdd(&out->positive, thread_totals.positive);
    atomicMin(&out->lowest_level, thread_totals.lowest_level);
    atomicOr(&out->flags, thread_totals.flags);
  }
}

extern "C" void summarise(int n, const float *value, const short *level, const unsigned char *flag, summary *out) {
  totals all = reduce_on_device(totals{0, -FLT_MAX, 0, SHRT_MAX, 0}, [&](totals *total) {
    kernel<<<get_resident_block_count(n, THREADS), THREADS>>>(n, to_device(value), to_device(level), to_device(flag), total);
  });
  *out = {all.sum, all.peak, all.positive, (short)all.lowest_level, (unsigned char)all.flags};
}
