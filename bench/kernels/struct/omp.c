#include "moments.h"

#pragma omp declare reduction(add : struct moments : omp_out.mass += omp_in.mass, omp_out.x += omp_in.x, \
                                  omp_out.y += omp_in.y, omp_out.z += omp_in.z) initializer(omp_priv = {0})

void compute_moments(int n, const double *mass, const double *x, const double *y, const double *z, struct moments *out) {
  struct moments total = {0};
#pragma omp target teams distribute parallel for reduction(add : total) map(to : mass[:n], x[:n], y[:n], z[:n])
  for (int i = 0; i < n; i++) {
    total.mass += mass[i];
    total.x += mass[i] * x[i];
    total.y += mass[i] * y[i];
    total.z += mass[i] * z[i];
  }
  *out = total;
}
