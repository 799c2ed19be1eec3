// Provokes the fault that its argument names, then prints where a region runs.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MIB = 1 << 20 };

int main(int argc, char **argv) {
  int values[100] = {0}, on_host = 0;
  char *buffer = calloc(200, MIB);
  const char *name = argc > 1 ? argv[1] : "";
  if (!strcmp(name, "out_of_memory")) {
#pragma omp target enter data map(alloc : buffer[0 : 200 * MIB])
  }
  if (!strcmp(name, "not_present")) {
#pragma omp target map(present, tofrom : values)
    values[0]++;
  }
  if (!strcmp(name, "overlap")) {
#pragma omp target enter data map(to : values[0 : 50])
#pragma omp target enter data map(to : values[40 : 30])
  }
  if (!strcmp(name, "trap")) {
#pragma omp target
    __builtin_trap();
  }
  if (!strcmp(name, "growing_maps"))
    for (long size = 2 * MIB; size <= 90 * MIB; size += size / 3) {
#pragma omp target data map(alloc : buffer[0 : size])
      {}
    }
#pragma omp target map(from : on_host)
  on_host = omp_is_initial_device();
  puts(on_host ? "host" : "device");
  return 0;
}
