/// The sequential part reads the clock once and warns once, also where all threads could otherwise
/// run it.
// flags: -fopenmp-version=51
// prints: printed once
// spmdized: 1
#include "../support/check.h"

int main(void) {
  int rounds = 0, runs = 0;
#pragma omp target map(rounds, runs)
  {
    double start = omp_get_wtime(), observed[64];
#pragma omp parallel num_threads(64)
    observed[omp_get_thread_num()] = start;
    CHECK(observed[0] == start && observed[63] == start);
    do {
      rounds++;
#pragma omp parallel num_threads(64)
      fetch_increment(&runs);
    } while (omp_get_wtime() < start + 2e-5);
  }
  CHECK_EQ(runs, 64 * rounds);

#pragma omp target map(runs)
  {
#pragma omp error at(execution) severity(warning) message("printed once")
#pragma omp parallel
    fetch_increment(&runs);
  }
  return check_summary();
}
