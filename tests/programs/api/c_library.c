/// printf, a warning, the math library and the memory routines work on the device.
// prints: sequential part of team 1, once
// prints: thread 44: -7 4294967295 -5000000000 ff x text 2.500 1e+100 [   42] 100%
// prints: no arguments
// prints: a warning message
// flags: -fopenmp-version=51 -lm
// spmdized: 1
#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "../support/check.h"

static void test_printing(void) {
#pragma omp target teams distribute num_teams(2)
  for (int team = 0; team < 2; team++) {
    if (team == 1) printf("sequential part of team %d, once\n", team);
#pragma omp parallel num_threads(45)
    if (team == 0 && omp_get_thread_num() == 44) {
      printf("thread %d: %d %u %ld %x %c %s %.3f %g [%5d] 100%%\n", omp_get_thread_num(), -7, ~0u,
             -5000000000L, 255, 'x', "text", 2.5f, 1e100, 42);
      printf("no arguments\n");
#pragma omp error at(execution) severity(warning) message("a warning message")
      CHECK_EQ(omp_get_level(), 1);
    }
  }
}

enum { FUNCTIONS = 12, POINTS = 40 };
static void evaluate(double x, double *y) {
  y[0] = sin(x), y[1] = cos(1000 * x), y[2] = exp(x), y[3] = log(x), y[4] = pow(x, 1.7);
  y[5] = sqrt(x), y[6] = atan2(x, 2), y[7] = erf(x), y[8] = fmod(x, 0.3), y[9] = tanh(x);
  y[10] = expf(x), y[11] = sinf(x);
}

static void test_math(void) {
  double device[POINTS][FUNCTIONS], host[FUNCTIONS];
#pragma omp target parallel for map(from : device)
  for (int i = 0; i < POINTS; i++) evaluate((i + 1) / 16.0, device[i]);
  for (int i = 0; i < POINTS; i++) {
    evaluate((i + 1) / 16.0, host);
    for (int k = 0; k < FUNCTIONS; k++)
      CHECK(fabs(device[i][k] - host[k]) <= (k < 10 ? 1e-14 : 1e-6) * fabs(host[k]));
  }
}

static void test_memory(void) {
#pragma omp target parallel num_threads(33)
  {
    size_t length = 3 + omp_get_thread_num();
    char *a = malloc(length), *b = malloc(length);
    assert(a && b);
    memset(a, 'a', length);
    memcpy(b, a, length);
    CHECK_EQ(memcmp(a, b, length), 0);
    b[length - 2] = (char)200;
    memmove(b + 1, b, length - 1);
    CHECK(memcmp(a, b, length) < 0 && b[length - 1] == (char)200);
    free(a), free(b);
  }
}

int main(void) {
  test_printing();
  test_math();
  test_memory();
  return check_summary();
}
