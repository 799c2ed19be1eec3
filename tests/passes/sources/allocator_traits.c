#include <omp.h>

void allocate_aligned(long *remainder) {
  omp_allocator_handle_t aligned = omp_null_allocator;
  const omp_alloctrait_t traits[1] = {{omp_atk_alignment, 256}};

#pragma omp target uses_allocators(aligned(traits))
#pragma omp parallel
  {
    char *memory = omp_alloc(8, aligned);
    *remainder = (long)memory % 256;
    omp_free(memory, aligned);
  }
}
