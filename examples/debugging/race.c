// Adds each element of a row to the next. It has a race, unless it is built with -DFIXED.
#include <stdio.h>

enum { ROWS = 8, COLUMNS = 64 };

int main(void) {
  int smooth[ROWS][COLUMNS];
#pragma omp target teams distribute map(from : smooth)
  for (int row = 0; row < ROWS; row++) {
    int raw[COLUMNS];
#pragma omp parallel num_threads(32)
    {
#ifdef FIXED
#pragma omp for
#else
#pragma omp for nowait
#endif
      for (int i = 0; i < COLUMNS; i++)
        raw[i] = row + i;
#pragma omp for
      for (int i = 0; i < COLUMNS; i++)
        smooth[row][i] = raw[i] + raw[(i + 1) % COLUMNS];
    }
  }
  printf("smooth[3][10] = %d\n", smooth[3][10]);
}
