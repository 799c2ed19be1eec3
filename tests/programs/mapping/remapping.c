/// A mapping or an attachment that has ended has no effect on a later one.
// not libomptarget: it restores a stale host pointer, and leaks some mappings of mappers
#include "../support/check.h"

struct row {
  int length;
  int *cells;
};
#pragma omp declare mapper(deep : struct row row) map(row, row.cells[0 : row.length])
#pragma omp declare mapper(length_only : struct row row) map(row.length)

static int is_mapped(const void *address) { return omp_target_is_present(address, omp_get_default_device()); }

int main(void) {
  int cells[2][2] = {{1, 2}, {3, 4}};
  struct row rows[2] = {{2, cells[0]}, {2, cells[1]}}, row = {2, NULL};

  // The second pointee may get the device address that the first had.
#pragma omp target data map(to : row)
  for (int i = 0; i < 2; i++) {
    row.cells = cells[i];
#pragma omp target enter data map(to : row.cells[0 : 2])
#pragma omp target map(alloc : row)
    row.cells[1] *= 10;
#pragma omp target update from(row)
    CHECK(row.cells == cells[i]);
#pragma omp target exit data map(from : row.cells[0 : 2])
  }
  CHECK(cells[0][1] == 20 && cells[1][1] == 40);

#pragma omp target data map(mapper(length_only), to : row)
  CHECK(is_mapped(&row.length));
  CHECK(!is_mapped(&row.length));

#pragma omp target map(mapper(deep), tofrom : rows[0 : 2])
  rows[1].cells[0] = rows[0].length + 5;
  CHECK(cells[1][0] == 7 && rows[1].cells == cells[1]);
  CHECK(!is_mapped(rows) && !is_mapped(cells[1]));
  return check_summary();
}
