// A dense matrix times a vector: one reduction per row. The size is the row count.
#include "../problem.h"

const int sizes[3] = {50, 2000, 44000};
enum { COLUMNS = 600 };

void matvec(int rows, int columns, const double *a, const double *x, double *y);

static long count_mismatches(int rows) {
  double *a = generate_random_doubles((size_t)rows * COLUMNS), *x = generate_random_doubles(COLUMNS),
         *y = allocate_zeroed(rows, sizeof *y);
  MEASURE(matvec(rows, COLUMNS, a, x, y));
  long mismatch_count = 0;
  for (int row = 0; row < rows; row++) {
    double expected = 0;
    for (int column = 0; column < COLUMNS; column++) expected += a[row * COLUMNS + column] * x[column];
    mismatch_count += y[row] != expected;
  }
  return mismatch_count;
}
