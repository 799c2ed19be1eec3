// The energy of each body, its kinetic and potential parts computed by two tasks. The size is the body count.
#include "../problem.h"

// Beyond 409,600 iterations a thread runs a second one, which triggers a bug in LLVM's runtimes.
const int sizes[3] = {5000, 400000, 0};

void compute_energies(int n, const double *mass, const double *speed, const double *height, double *energy);

static long count_mismatches(int n) {
  double *mass = generate_random_doubles(n), *speed = generate_random_doubles(n), *height = generate_random_doubles(n);
  double *energy = allocate_zeroed(n, sizeof *energy);
  MEASURE(compute_energies(n, mass, speed, height, energy));
  long mismatch_count = 0;
  for (int i = 0; i < n; i++)
    mismatch_count += differs(energy[i], mass[i] * (0.5 * speed[i] * speed[i] + 9.81 * height[i]));
  return mismatch_count;
}
