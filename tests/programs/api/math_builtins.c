/// Math that reaches the link step as LLVM's intrinsics goes to libdevice.
// flags: -fno-math-errno -lm
// link step: the back end has no library call for these intrinsics
// spmdized: 1
#include "../support/check.h"

enum { FUNCTIONS = 12, POINTS = 40 };
static void evaluate(double x, int k, double *y) {
  y[0] = __builtin_sin(x), y[1] = __builtin_exp(x), y[2] = __builtin_log2(x);
  y[3] = __builtin_pow(x, 1.7), y[4] = __builtin_powi(x, k), y[5] = __builtin_fmod(1e18 * x, 0.3);
  y[6] = __builtin_lround(10 * x), y[7] = __builtin_ldexp(x, k), y[8] = __builtin_erf(x);
  y[9] = __builtin_pow(2, x), y[10] = __builtin_cosf(x / 2), y[11] = __builtin_tanhf(x);
}

int main(void) {
  double device[POINTS][FUNCTIONS], host[FUNCTIONS];
#pragma omp target parallel for map(from : device)
  for (int i = 0; i < POINTS; i++) evaluate((i + 1) / 16.0, i % 7 - 2, device[i]);
  for (int i = 0; i < POINTS; i++) {
    evaluate((i + 1) / 16.0, i % 7 - 2, host);
    for (int k = 0; k < FUNCTIONS; k++)
      CHECK(__builtin_fabs(device[i][k] - host[k]) <= (k < 10 ? 1e-14 : 1e-6) * __builtin_fabs(host[k]));
  }
  return check_summary();
}
