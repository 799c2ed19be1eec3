// Teams, a reduction, a task and a team variable that a region writes. Prints two sums.
#include <omp.h>
#include <stdio.h>

enum { ROW_COUNT = 4, COLUMN_COUNT = 300, COUNT = ROW_COUNT * COLUMN_COUNT };

int main(void) {
  int values[COUNT], total = 0, row_total = 0;
#pragma omp target teams distribute parallel for map(from : values)
  for (int i = 0; i < COUNT; i++) values[i] = i;

#pragma omp target teams distribute parallel for reduction(+ : total) map(to : values)
  for (int i = 0; i < COUNT; i++) total += values[i];

#pragma omp target teams distribute num_teams(2) reduction(+ : row_total) map(to : values)
  for (int row = 0; row < ROW_COUNT; row++) {
    int row_sum = 0, weight = row + 1;
#pragma omp parallel for
    for (int column = 0; column < COLUMN_COUNT; column++) {
#pragma omp atomic
      row_sum += weight * values[column];
    }
    row_total += row_sum;
  }

#pragma omp target parallel num_threads(2) map(total)
#pragma omp single
#pragma omp task
  total += omp_get_num_threads();
  printf("%d %d\n", total, row_total);
}
