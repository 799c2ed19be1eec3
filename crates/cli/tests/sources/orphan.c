#include <omp.h>

#pragma omp begin declare target
void record_owners(int *owner, int count) {
#pragma omp for schedule(static, 2)
  for (int i = 0; i < count; i++)
    owner[i] += 1 + omp_get_thread_num();
}
#pragma omp end declare target
