// A banded sparse matrix in CSR form, with 3 to 11 entries a row, times a vector. The size is the row count.
#include "../problem.h"

const int sizes[3] = {5000, 200000, 2050000};
enum { MIN_ENTRIES = 3, MAX_ENTRIES = 11, BAND = 400 };

void spmv(int rows, const int *start, const int *column, const double *value, const double *x, double *y);

static long count_mismatches(int rows) {
  int *start = allocate_zeroed(rows + 1, sizeof *start);
  for (int row = 0; row < rows; row++)
    start[row + 1] = start[row] + MIN_ENTRIES + generate_random_below(MAX_ENTRIES - MIN_ENTRIES + 1);
  int *column = allocate_zeroed(start[rows], sizeof *column);
  double *value = generate_random_doubles(start[rows]), *x = generate_random_doubles(rows);
  double *y = allocate_zeroed(rows, sizeof *y), *expected = allocate_on_host(rows, sizeof *expected);
  for (int row = 0; row < rows; row++)
    for (int k = start[row]; k < start[row + 1]; k++) {
      column[k] = (row + generate_random_below(BAND)) % rows;
      expected[row] += value[k] * x[column[k]];
    }
  MEASURE(spmv(rows, start, column, value, x, y));
  long mismatch_count = 0;
  for (int row = 0; row < rows; row++) mismatch_count += y[row] != expected[row];
  return mismatch_count;
}
