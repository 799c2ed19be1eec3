// Kernels on the data-sharing stack. Each thread counts the frames that it found intact.
#include "abi.h"

enum { DEPTH = 4 };

static u32 get_pattern(u32 owner, u32 depth, u32 word) { return (owner * DEPTH + depth) * 65599 + word; }

static void fill_frame(u32 *frame, u32 bytes, u32 owner, u32 depth) {
  for (u32 word = 0; word < bytes / 4; word++)
    frame[word] = get_pattern(owner, depth, word);
}

static int is_intact(u32 *frame, u32 bytes, u32 owner, u32 depth) {
  for (u32 word = 0; word < bytes / 4; word++)
    if (frame[word] != get_pattern(owner, depth, word))
      return 0;
  return 1;
}

static void init_stack(u64 by_one_thread) {
  if (!by_one_thread)
    __kmpc_data_sharing_init_stack_spmd();
  else if (THREAD == 0)
    __kmpc_data_sharing_init_stack();
  __syncthreads();
}

// Nested frames, each of which a thread of another warp then reads. `frames` is scratch.
KERNEL push_per_lane(u32 *intact, u32 **frames, u64 bytes, u64 by_one_thread) {
  init_stack(by_one_thread);
  u32 thread = GLOBAL_THREAD, other = BLOCK * THREADS + (THREAD + 33) % THREADS;
  for (u32 depth = 0; depth < DEPTH; depth++)
    fill_frame(frames[thread * DEPTH + depth] = __kmpc_data_sharing_push_stack(bytes, 1), bytes, thread, depth);
  for (int depth = DEPTH - 1; depth >= 0; depth--) {
    __syncthreads();
    intact[thread] += is_intact(frames[other * DEPTH + depth], bytes, other, depth);
    __syncthreads();
    __kmpc_data_sharing_pop_stack(frames[thread * DEPTH + depth]);
  }
}

// Nested frames that a warp shares: each lane fills its own part, and reads lane 0's.
KERNEL push_per_warp(u32 *intact, u32 **unused, u64 bytes, u64 by_one_thread) {
  init_stack(by_one_thread);
  u32 thread = GLOBAL_THREAD, *frames[DEPTH];
  for (u32 depth = 0; depth < DEPTH; depth++) {
    frames[depth] = __kmpc_data_sharing_coalesced_push_stack(32 * bytes, 1);
    fill_frame(frames[depth] + LANE * bytes / 4, bytes, thread, depth);
  }
  __syncthreads();
  for (int depth = DEPTH - 1; depth >= 0; depth--) {
    intact[thread] += is_intact(frames[depth], bytes, thread - LANE, depth) &&
                  is_intact(frames[depth] + LANE * bytes / 4, bytes, thread, depth);
    __kmpc_data_sharing_pop_stack(frames[depth]);
  }
}

enum { ALLOCATIONS = 6 };

// Every lane allocates and frees in an order, and in sizes, of its own.
BODY(allocate_randomly, u32 *intact, u64 max_bytes) {
  u32 thread = GLOBAL_THREAD, random = thread * 2654435761u + 1;
  u32 *frames[DEPTH], sizes[DEPTH], depth = 0, left = ALLOCATIONS;
  while (left > 0 || depth > 0) {
    random = random * 1664525 + 1013904223;
    if (left > 0 && depth < DEPTH && (depth == 0 || random >> 31)) {
      sizes[depth] = 1 + (random >> 8) % max_bytes;
      frames[depth] = __kmpc_alloc_shared(sizes[depth]);
      fill_frame(frames[depth], sizes[depth], thread, depth);
      depth++, left--;
    } else {
      depth--;
      intact[thread] += (u64)frames[depth] % 16 == 0 && is_intact(frames[depth], sizes[depth], thread, depth);
      __kmpc_free_shared(frames[depth], sizes[depth]);
    }
  }
}

KERNEL diverged_frames(u32 *intact, u64 max_bytes) {
  spmd_region(allocate_randomly, DEFAULT_THREADS, intact, max_bytes);
}

// Frames for each of shared memory, a chunk of global memory and the heap.
BODY(allocate_by_block, u32 *intact, u64 unused) {
  u32 bytes = BLOCK % 64 == 0 ? 20000 : BLOCK % 4 == 0 ? 256 : 16;
  volatile u32 *frame = __kmpc_alloc_shared(bytes);
  frame[bytes / 4 - 1] = 1;
  intact[GLOBAL_THREAD] += frame[bytes / 4 - 1];
  __kmpc_free_shared((void *)frame, bytes);
}

KERNEL overflow_shared_stack(u32 *intact) { spmd_region(allocate_by_block, DEFAULT_THREADS, intact, 0); }

// Counts the 4 KiB pages that `malloc` can still allocate.
KERNEL measure_heap(u32 *pages) {
  void **allocated = 0, **page;
  for (; (page = malloc(4096)); allocated = page, ++*pages)
    *page = allocated;
  for (; allocated; allocated = page) {
    page = *allocated;
    free(allocated);
  }
}
