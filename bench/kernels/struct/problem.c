// The centre of mass of a cloud of particles, reduced as one struct. The size is the particle count.
#include "../problem.h"
#include "moments.h"

const int sizes[3] = {5000, 500000, 6600000};

void compute_moments(int n, const double *mass, const double *x, const double *y, const double *z, struct moments *out);

static long count_mismatches(int n) {
  double *mass = generate_random_doubles(n), *x = generate_random_doubles(n), *y = generate_random_doubles(n),
         *z = generate_random_doubles(n);
  struct moments expected = {0}, actual = {0};
  for (int i = 0; i < n; i++)
    expected.mass += mass[i], expected.x += mass[i] * x[i], expected.y += mass[i] * y[i], expected.z += mass[i] * z[i];
  MEASURE(compute_moments(n, mass, x, y, z, &actual));
  return (actual.mass != expected.mass) + (actual.x != expected.x) + (actual.y != expected.y) + (actual.z != expected.z);
}
