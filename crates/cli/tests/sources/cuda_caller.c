// OpenMP regions and a CUDA kernel that share device memory. usage: cuda_caller [race|graph]
#include <stdio.h>
#include <string.h>

int reverse_on_device(int *values, int has_barrier);
int create_graph(void);

int main(int argc, char **argv) {
  const char *mode = argc > 1 ? argv[1] : "";
  if (!strcmp(mode, "graph")) return create_graph();
  int values[64], error;
#pragma omp target data map(from : values)
  {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < 64; i++) values[i] = i;
#pragma omp target data use_device_addr(values)
    error = reverse_on_device(values, strcmp(mode, "race"));
#pragma omp target teams distribute parallel for
    for (int i = 0; i < 64; i++) values[i] += 100;
  }
  printf("error %d: %d %d\n", error, values[0], values[63]);
}
