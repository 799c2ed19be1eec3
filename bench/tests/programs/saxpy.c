// saxpy, alone in its file or, with -DOTHER_KERNELS, among kernels that need every costly part of a runtime.
#ifdef OTHER_KERNELS
#include "../../kernels/dot/omp.c"
#include "../../kernels/dynamic/omp.c"
#include "../../kernels/escape/omp.c"
#include "../../kernels/nested/omp.c"
#include "../../kernels/regions/omp.c"
#include "../../kernels/tasks/omp.c"
#endif

void saxpy(int n, float a, const float *x, float *y) {
#pragma omp target teams distribute parallel for map(to : x[:n]) map(tofrom : y[:n])
  for (int i = 0; i < n; i++) y[i] += a * x[i];
}

int main(void) {
  enum { N = 1000 };
  float x[N], y[N];
  for (int i = 0; i < N; i++) x[i] = i, y[i] = 1;
  saxpy(N, 2, x, y);
  int mismatch_count = 0;
  for (int i = 0; i < N; i++) mismatch_count += y[i] != 2 * i + 1;
  return mismatch_count != 0;
}
