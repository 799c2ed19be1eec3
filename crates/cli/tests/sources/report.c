// Target regions for the optimization report. Its tests refer to the line numbers.
#include <omp.h>

double sum_squares(const double *values, int count) {
  double sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) map(to : values[:count])
  for (int index = 0; index < count; index++)
    sum += values[index] * values[index];
  return sum;
}

void reverse_rows(int *rows) {
#pragma omp target teams distribute map(rows[:64 * 100])
  for (int row = 0; row < 64; row++) {
    int buffer[100];
#pragma omp parallel for schedule(dynamic, 4)
    for (int column = 0; column < 100; column++)
      buffer[99 - column] = rows[100 * row + column];
#pragma omp parallel for num_threads(50)
    for (int column = 0; column < 100; column++)
      rows[100 * row + column] = buffer[column];
  }
}

void count_teams(int *counts) {
#pragma omp target map(counts[:2])
  {
#pragma omp critical
    counts[0]++;
#pragma omp parallel
#pragma omp atomic
    counts[1]++;
  }
}

void clear_first(int *values) {
#pragma omp target map(values[:1])
  values[0] = 0;
}

void scale_matrix(float *matrix, int size) {
#pragma omp target teams distribute parallel for collapse(2) map(matrix[:size * size])
  for (int row = 0; row < size; row++)
    for (int column = 0; column < size; column++)
      matrix[row * size + column] *= row;
}

int main(void) {}
