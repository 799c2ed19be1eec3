/// A fatal error terminates the program with a diagnostic, never with an incorrect result.
// fails assert: size > 1000
// fails error: fatal directive
// fails sharing: for size = 8388
// fails sharing: ; raise LIBOMPTARGET_HEAP_SIZE
// fails allocator: omp_alloc: out of memory for size = 1000, with fallback = abort_fb
// flags: -fopenmp-version=51
// spmdized: 1
#pragma omp requires dynamic_allocators
#include <assert.h>

#include "../support/check.h"

__attribute__((noinline)) static void globalize_eight_mebibytes(void) {
  char local[1 << 23];
  *(volatile char *)make_opaque((long)local) = 1;
#pragma omp barrier
}

int main(int argc, char **argv) {
  const char *failure_kind = argc > 1 ? argv[1] : "";
  int failed_assert = !strcmp(failure_kind, "assert"), fatal_error = !strcmp(failure_kind, "error");
  int huge_local = !strcmp(failure_kind, "sharing"), empty_pool = !strcmp(failure_kind, "allocator");
#pragma omp target parallel num_threads(45)
  {
    int size = failed_assert && omp_get_thread_num() == 40 ? 0 : 2000;
    assert(size > 1000);
    if (fatal_error && omp_get_thread_num() == 33) {
#pragma omp error at(execution) severity(fatal) message("fatal directive")
    }
    if (huge_local) globalize_eight_mebibytes();
#pragma omp barrier
    CHECK_EQ(size, 2000);
  }
#pragma omp target
  {
    omp_alloctrait_t traits[] = {{omp_atk_pool_size, 256}, {omp_atk_fallback, omp_atv_abort_fb}};
    omp_allocator_handle_t pool = omp_init_allocator(omp_default_mem_space, 2, traits);
    void *block = omp_alloc(empty_pool ? 1000 : 100, pool);
    omp_free(block, pool);
    omp_destroy_allocator(pool);
  }
  return check_summary();
}
