#include <stdio.h>

// The diagnostic in the sequential part prevents LLVM from SPMDizing this kernel.
void substitute(int systems, int order, const double *lower, double *b) {
#pragma omp target teams distribute map(to : lower[:order * order]) map(tofrom : b[:systems * order])
  for (int system = 0; system < systems; system++) {
    double *x = b + system * order;
    for (int k = 0; k < order; k++) {
      double pivot = lower[k * order + k];
      if (pivot == 0) printf("system %d: zero pivot in column %d\n", system, k);
      x[k] /= pivot;
#pragma omp parallel for
      for (int i = k + 1; i < order; i++) x[i] -= lower[k * order + i] * x[k];
    }
  }
}
