/// User-defined mappers, lambdas, `this`, and global constructors.
#include "../support/check.h"

struct Row {
  int length;
  int *cells;
};
#pragma omp declare mapper(Row row) map(row, row.cells[0 : row.length])
#pragma omp declare mapper(length_only : Row row) map(row.length)

struct Table {
  int total;
  Row *rows;
};
#pragma omp declare mapper(Table table) map(table, table.rows[0 : 2])

static bool is_mapped(const void *address) { return omp_target_is_present(address, omp_get_default_device()); }

static void test_mappers() {
  // Static, because libomptarget leaves some of them mapped.
  static int cells[2][3] = {{1, 2, 3}, {4, 5, 6}};
  static Row rows[2] = {{3, cells[0]}, {2, cells[1]}};
#pragma omp target map(tofrom : rows[0 : 2])
  for (int i = 0; i < 2; i++) rows[i].cells[rows[i].length - 1] *= 10;
  CHECK(cells[0][2] == 30 && cells[1][1] == 50 && rows[1].cells == cells[1]);

  static Row partial = rows[0], single = rows[0];
#pragma omp target data map(mapper(length_only), to : partial)
  CHECK(is_mapped(&partial.length) && !is_mapped(cells[0]));
#pragma omp target data map(to : single)
  {
    cells[0][0] = 7;
#pragma omp target update to(single)
#pragma omp target
    single.cells[1] = single.cells[0] + 1;
    CHECK_EQ(cells[0][1], 2);
#pragma omp target update from(single)
    CHECK(cells[0][1] == 8 && single.cells == cells[0]);
  }

  static Table table = {0, rows};
#pragma omp target map(tofrom : table)
  table.total = table.rows[0].cells[2] + table.rows[1].cells[0]++;
  CHECK(table.total == 34 && cells[1][0] == 5 && table.rows == rows && rows[0].cells == cells[0]);
  CHECK(!is_mapped(cells[0]) && !is_mapped(cells[1]));
}

template <typename Body> static void run_on_device(Body body) {
#pragma omp target teams distribute parallel for num_teams(2)
  for (int i = 0; i < 8; i++) body(i);
}

static void test_lambdas() {
  int storage[8] = {}, *values = storage, offset = 0;
#pragma omp target data map(tofrom : storage) map(to : offset)
  for (int pass = 1; pass <= 3; pass++) {
    offset = 100 * pass;
#pragma omp target update to(offset)
    run_on_device([values, pass, &offset](int i) { values[i] += pass * i + offset; });
  }
  for (int i = 0; i < 8; i++) CHECK_EQ(storage[i], 6 * i + 600);
}

struct Scaler {
  int factor;
  int *values;
  void scale_values() {
#pragma omp target map(tofrom : values[0 : 2])
    values[1] *= factor++;
  }
};

static void test_this() {
  int values[2] = {1, 2};
  Scaler scaler = {3, values};
  scaler.scale_values();
  CHECK(values[1] == 6 && scaler.values == values);
}

#pragma omp begin declare target
struct Constructed {
  int value;
  Constructed() : value(make_opaque(omp_is_initial_device() ? 1 : 2)) {}
};
Constructed constructed;
#pragma omp end declare target

int main() {
  test_mappers();
  test_lambdas();
  test_this();
  CHECK_EQ(constructed.value, 1);
#pragma omp target
  CHECK_EQ(constructed.value, 2);
  return check_summary();
}
