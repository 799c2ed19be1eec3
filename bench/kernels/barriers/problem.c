// Heat flow in many short rods, each held by one team, with a barrier between time steps. The size is the rod count.
#include "../problem.h"
#include "rod.h"

const int sizes[3] = {20, 3500, 0};
enum { STEPS = 8 };

void diffuse(int rods, int steps, double *heat);

static long count_mismatches(int rods) {
  double *heat = generate_random_doubles(rods * CELLS), *expected = allocate_on_host(rods * CELLS, sizeof *expected);
  memcpy(expected, heat, rods * CELLS * sizeof *expected);
  MEASURE(diffuse(rods, STEPS, heat));
  long mismatch_count = 0;
  for (int rod = 0; rod < rods; rod++) {
    double *cell = expected + rod * CELLS, old[CELLS];
    for (int step = 0; step < STEPS; step++) {
      memcpy(old, cell, sizeof old);
      for (int i = 1; i < CELLS - 1; i++) cell[i] = 0.25 * (old[i - 1] + old[i + 1]) + 0.5 * old[i];
    }
    for (int i = 0; i < CELLS; i++) mismatch_count += heat[rod * CELLS + i] != cell[i];
  }
  return mismatch_count;
}
