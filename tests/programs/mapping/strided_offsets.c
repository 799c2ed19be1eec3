/// A strided `target update` starts at its first element, whatever subscripts and members lead there.
// not libomptarget: it merges dimensions that are not contiguous
// not 19: it ignores some constant strides, which is a build error
// not 20: the same
// not 21: the same
#include "../support/check.h"
#include <stdlib.h>

enum { ROWS = 8, COLUMNS = 6 };
struct grid {
  long padding;
  int cells[ROWS][COLUMNS];
  int *values;
};

static void fill_on_device(int *cells) {
  for (int index = 0; index < ROWS * COLUMNS; index++) cells[index] = 0;
#pragma omp target teams distribute parallel for map(alloc : cells[ : ROWS * COLUMNS])
  for (int index = 0; index < ROWS * COLUMNS; index++) cells[index] = 1 + index;
}

static int is_in_range(int index, int first, int count, int step) {
  return index >= first && (index - first) % step == 0 && (index - first) / step < count;
}

/// The number of cells that have the device's value outside the section, or lack it inside.
static int count_errors(const int *cells, int row, int row_count, int row_step, int column, int column_count,
                        int column_step) {
  int error_count = 0;
  for (int index = 0; index < ROWS * COLUMNS; index++) {
    int is_copied = is_in_range(index / COLUMNS, row, row_count, row_step) &&
                    is_in_range(index % COLUMNS, column, column_count, column_step);
    error_count += cells[index] != (is_copied ? 1 + index : 0);
  }
  return error_count;
}

int main(int argument_count, char **arguments) {
  int one = argument_count, matrix[ROWS][COLUMNS], other[ROWS][COLUMNS], (*rows)[COLUMNS] = matrix;
  struct grid grid = {.values = malloc(sizeof matrix)};
#pragma omp target data map(alloc : matrix, other, grid, grid.values[ : ROWS * COLUMNS])
  {
    fill_on_device(*matrix);
#pragma omp target update from(matrix[1 : 3 : 2][1 : 2 : 3])
    CHECK_EQ(count_errors(*matrix, 1, 3, 2, 1, 2, 3), 0);

    fill_on_device(*matrix);
#pragma omp target update from(rows[one + 1 : 2 * one : 3][0 : COLUMNS])
    CHECK_EQ(count_errors(*matrix, 2, 2, 3, 0, COLUMNS, 1), 0);

    fill_on_device(*matrix);
    fill_on_device(*other);
#pragma omp target update from(other, matrix[1 : 2 : 2][4]) depend(out : one)
    CHECK_EQ(count_errors(*matrix, 1, 2, 2, 4, 1, 1), 0);
    CHECK_EQ(count_errors(*other, 0, ROWS, 1, 0, COLUMNS, 1), 0);

    fill_on_device(*grid.cells);
#pragma omp target update from(grid.cells[1 : 3 : 2][2 : 2])
    CHECK_EQ(count_errors(*grid.cells, 1, 3, 2, 2, 2, 1), 0);

    fill_on_device(*matrix);
    fill_on_device(*other);
#pragma omp target update from(matrix[3 : 2 : 4][2 : 3], other[5][1 : 3 : 2])
    CHECK_EQ(count_errors(*matrix, 3, 2, 4, 2, 3, 1), 0);
    CHECK_EQ(count_errors(*other, 5, 1, 1, 1, 3, 2), 0);

    fill_on_device(grid.values);
#pragma omp target update from(grid.values[1 : 3 : 2])
    CHECK_EQ(count_errors(grid.values, 0, 1, 1, 1, 3, 2), 0);
  }
  free(grid.values);
  return check_summary();
}
