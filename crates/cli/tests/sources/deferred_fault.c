// A loop of regions, of which one fails an assertion. With an argument, the loop has two regions.
#include <assert.h>

int main(int argument_count, char **arguments) {
  int values[1] = {0};
#pragma omp target data map(values)
  for (int step = 0; step < 10; step++) {
#pragma omp target
    assert(++values[0] != 5);
    if (argument_count > 1) {
#pragma omp target
      values[0] += 1;
    }
  }
}
