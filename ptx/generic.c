// A kernel that stays generic, since its sequential part sets a control variable: a main thread and
// a state machine.
#include <omp.h>

void scale(int n, float factor, float *x) {
#pragma omp target map(tofrom : x[:n])
  {
    omp_set_num_threads(64);
#pragma omp parallel for
    for (int i = 0; i < n; i++) x[i] *= factor;
  }
}
