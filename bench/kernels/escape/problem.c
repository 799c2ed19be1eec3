// A material law per cell, called through a pointer with a local variable's address. The size is the cell count.
#include "../problem.h"

const int sizes[3] = {5000, 400000, 0};

void compute_conductivity(int n, const int *law, const double *base, const double *slope, const double *temperature,
                          double *out);

static long count_mismatches(int n) {
  double *base = generate_random_doubles(n), *slope = generate_random_doubles(n),
         *temperature = generate_random_doubles(n);
  double *out = allocate_zeroed(n, sizeof *out);
  int *law = allocate_zeroed(n, sizeof *law);
  // Layers of material, a thousand cells thick.
  for (int i = 0; i < n; i++) law[i] = i / 1000 % 2;
  MEASURE(compute_conductivity(n, law, base, slope, temperature, out));
  long mismatch_count = 0;
  for (int i = 0; i < n; i++)
    mismatch_count += out[i] != base[i] + slope[i] * temperature[i] * (law[i] ? temperature[i] : 1);
  return mismatch_count;
}
