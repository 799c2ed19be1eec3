/// omp_get_wtime advances in whole ticks of omp_get_wtick, represents a single one accurately, and
/// continues from one kernel to the next.
// flags: -lm
#include <math.h>

#include "../support/check.h"

int main(void) {
  double previous = 0;
  for (int launch = 0; launch < 2; launch++) {
#pragma omp target map(previous)
    {
      double tick = omp_get_wtick();
      for (int reading = 0; reading < 50; reading++) {
        double now = omp_get_wtime(), ticks = (now - previous) / tick;
        CHECK(ticks >= 0 && fabs(ticks - round(ticks)) < 1e-3);
        CHECK(fabs((now + tick - now) / tick - 1) < 1e-3);
        previous = now;
      }
    }
  }
  return check_summary();
}
