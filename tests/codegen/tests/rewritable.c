// One kernel for each openmp-opt transformation that depends on the runtime.
#include <stdio.h>

#pragma omp declare target
#ifdef __NVPTX__
signed char __kmpc_is_spmd_exec_mode(void);
#else
static signed char __kmpc_is_spmd_exec_mode(void) { return -1; }
#endif
#pragma omp end declare target

int main(void) {
  long converted = 0, generic = 0;
  int mode = 0;
#pragma omp target teams distribute num_teams(3) reduction(+ : converted)
  for (int row = 0; row < 10; row++) {
#pragma omp parallel for reduction(+ : converted)
    for (int i = 0; i < 100; i++) converted += i;
  }
#pragma omp target map(generic)
  {
    printf("serial code that prints cannot be converted\n");
#pragma omp parallel num_threads(45) reduction(+ : generic)
    generic++;
  }
#pragma omp target map(mode)
  mode = __kmpc_is_spmd_exec_mode();
  printf("%ld %ld %d\n", converted, generic, mode);
  return converted != 49500 || generic != 45 || mode != 1;
}
