#include "moments.h"

static moments &operator+=(moments &sum, const moments &term) {
  return sum = {sum.mass + term.mass, sum.x + term.x, sum.y + term.y, sum.z + term.z};
}

#pragma omp declare reduction(+ : moments : omp_out += omp_in) initializer(omp_priv = moments{})

extern "C" void compute_moments(int n, const double *mass, const double *x, const double *y, const double *z,
                                moments *out) {
  moments total{};
#pragma omp target teams distribute parallel for reduction(+ : total) map(to : mass[:n], x[:n], y[:n], z[:n])
  for (int i = 0; i < n; i++) total += {mass[i], mass[i] * x[i], mass[i] * y[i], mass[i] * z[i]};
  *out = total;
}
