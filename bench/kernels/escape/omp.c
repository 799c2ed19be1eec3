#define DEVICE
#pragma omp declare target
#include "laws.h"
#pragma omp end declare target

void compute_conductivity(int n, const int *law, const double *base, const double *slope, const double *temperature,
                          double *out) {
#pragma omp target teams distribute parallel for map(from : out[:n]) \
    map(to : law[:n], base[:n], slope[:n], temperature[:n])
  for (int i = 0; i < n; i++) out[i] = conductivity(law[i], base[i], slope[i], temperature[i]);
}
