/// Launches of one reducing kernel that overlap, from tasks or from host threads, do not interfere.
// spmdized: 1
#include "../support/check.h"

enum { LAUNCHES = 8 };

static long get_expected(int k) {
  long trip_count = 4000 + 100 * k;
  return (k + 1) * trip_count * (trip_count - 1) / 2;
}

int main(void) {
  long sums[LAUNCHES] = {0};
  for (int k = 0; k < LAUNCHES; k++) {
    long *sum = &sums[k];
#pragma omp target teams distribute parallel for num_teams(20 + k) reduction(+ : sum[ : 1]) \
    map(sum[ : 1]) nowait
    for (int i = 0; i < 4000 + 100 * k; i++) *sum += (k + 1L) * i;
  }
#pragma omp taskwait
  for (int k = 0; k < LAUNCHES; k++) CHECK_EQ(sums[k], get_expected(k));

#pragma omp parallel for num_threads(4)
  for (int k = 0; k < LAUNCHES; k++) {
    long sum = 0;
#pragma omp target teams distribute num_teams(30) reduction(+ : sum)
    for (int first = 0; first < 4000 + 100 * k; first += 100) {
      prevent_spmdization();
#pragma omp parallel for reduction(+ : sum) schedule(dynamic)
      for (int i = first; i < first + 100; i++) sum += (k + 1L) * i;
    }
    CHECK_EQ(sum, get_expected(k));
  }
  return check_summary();
}
