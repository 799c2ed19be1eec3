// One loop, whose construct a macro selects. Prints the sum of 0 to 99.
#include <stdio.h>

enum { COUNT = 100 };

int main(void) {
  int sum = 0;
#if defined(SCAN)
  int prefix[COUNT];
#pragma omp target map(from : prefix) map(tofrom : sum)
#pragma omp parallel for reduction(inscan, + : sum)
  for (int i = 0; i < COUNT; i++) {
    sum += i;
#pragma omp scan inclusive(sum)
    prefix[i] = sum;
  }
#elif defined(UNTIED)
#pragma omp target parallel map(tofrom : sum)
#pragma omp single
#pragma omp task untied shared(sum)
  for (int i = 0; i < COUNT; i++) {
    sum += i;
#pragma omp taskyield
  }
#elif defined(CONDITIONAL)
#pragma omp target parallel map(tofrom : sum)
#pragma omp for lastprivate(conditional : sum)
  for (int i = 0; i < 2 * COUNT; i++)
    if (i < COUNT) sum = i * (i + 1) / 2;
#elif defined(GENERIC)
#pragma omp target map(tofrom : sum)
  {
    sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < COUNT; i++) sum += i;
  }
#else
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < COUNT; i++) sum += i;
#endif
  printf("%d\n", sum);
}
