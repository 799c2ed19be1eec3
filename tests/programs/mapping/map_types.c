/// Reference counts, map types and modifiers, members, attachment, strided updates and global
/// variables.
// flags: -fopenmp-version=51 -fopenmp-extensions
#include <stdlib.h>

#include "../support/check.h"

static int is_mapped(const void *address) { return omp_target_is_present(address, omp_get_default_device()); }

static int read_on_device(int *address) {
  int value;
#pragma omp target map(present, alloc : address[0 : 1]) map(from : value)
  value = *address;
  return value;
}

static void test_reference_counts(void) {
  int values[4] = {1, 2, 3, 4};
#pragma omp target enter data map(to : values)
  values[0] = 10;
#pragma omp target enter data map(to : values)
  CHECK_EQ(read_on_device(values), 1);
#pragma omp target enter data map(always, to : values[0 : 1])
  CHECK_EQ(read_on_device(values), 10);
#pragma omp target
  values[1] = 20, values[2] = 30;
#pragma omp target exit data map(from : values)
  CHECK_EQ(values[1], 2);
#pragma omp target exit data map(always, from : values[1 : 1])
  CHECK(values[1] == 20 && values[2] == 3 && is_mapped(values));
#pragma omp target exit data map(from : values)
  CHECK(values[2] == 30 && !is_mapped(values));
}

static void test_delete_and_hold(void) {
  int value = 1;
  for (int i = 0; i < 3; i++) {
#pragma omp target enter data map(alloc : value)
  }
#pragma omp target exit data map(release : value)
  CHECK(is_mapped(&value));
#pragma omp target exit data map(delete : value)
  CHECK(!is_mapped(&value));
#pragma omp target data map(ompx_hold, tofrom : value)
  {
#pragma omp target exit data map(delete : value)
#pragma omp target map(alloc : value)
    value++;
    CHECK_EQ(value, 1);
  }
  CHECK(value == 2 && !is_mapped(&value));
}

static void test_pointer_translation(void) {
  int values[8] = {0}, *inner = values + 5, *base = values, *device_address = NULL;
#pragma omp target data map(tofrom : values[4 : 4])
  {
#pragma omp target
    *inner = 7;
#pragma omp target data use_device_ptr(inner)
    device_address = inner;
    CHECK(device_address != inner && device_address == omp_get_mapped_ptr(inner, omp_get_default_device()));
#pragma omp target is_device_ptr(device_address) map(alloc : base[4 : 4])
    base[6] = *device_address + 1;
  }
  CHECK(values[5] == 7 && values[6] == 8);
}

struct record {
  char before;
  short first;
  double second;
  int *payload;
  int after;
};

static void test_members(void) {
  struct record record = {1, 2, 3, NULL, 4};
  long misalignment = -1;
#pragma omp target map(to : record.first) map(tofrom : record.second) map(from : misalignment)
  {
    record.second += record.first++;
    misalignment = make_opaque((long)&record.second) % _Alignof(double);
  }
  CHECK(record.before == 1 && record.first == 2 && record.second == 5 && record.after == 4);
  CHECK_EQ(misalignment, 0);
}

static void test_attachment(void) {
  int payload[3] = {1, 2, 3};
  struct record record = {.payload = payload};
#pragma omp target enter data map(to : record)
#pragma omp target enter data map(to : record.payload[1 : 2])
  record.after = 100;
  // Neither direction of an update overwrites an attached pointer.
#pragma omp target update to(record)
#pragma omp target map(alloc : record)
  record.after += record.payload[2]++;
#pragma omp target update from(record)
  CHECK(record.payload == payload && record.after == 103 && payload[2] == 3);
#pragma omp target exit data map(from : record.payload[1 : 2])
  CHECK_EQ(payload[2], 4);
#pragma omp target exit data map(from : record)
  CHECK(record.payload == payload && !is_mapped(&record));
}

static void test_firstprivate_aggregates(void) {
  char odd[3] = {1, 2, 3};
  double small[2] = {10, 20};
  static int large[5000];
  for (int pass = 0; pass < 2; pass++) {
    int total;
    large[4999] = 100 * pass, small[1] = 20 + pass;
#pragma omp target firstprivate(odd, small, large) map(from : total)
    total = odd[make_opaque(2)]++ + small[make_opaque(1)]++ + large[make_opaque(4999)]++;
    CHECK_EQ(total, 23 + 101 * pass);
  }
  CHECK_EQ(odd[2], 3);
}

static void test_strided_updates(void) {
  static int grid[4][6][8];
  int *cells = &grid[0][0][0];
  for (int i = 0; i < 192; i++) cells[i] = i;
#pragma omp target data map(to : grid)
  {
    for (int i = 0; i < 192; i++) cells[i] = 1000 + i;
#pragma omp target update to(grid[1 : 2][0 : 2 : 2][0 : 2 : 4])
    memset(grid, 0, sizeof grid);
#pragma omp target update from(grid[0 : 2 : 2][1 : 4][0 : 3 : 2])
  }
  for (int i = 0; i < 192; i++) {
    int z = i / 48, y = i / 8 % 6, x = i % 8;
    int is_written = (z == 1 || z == 2) && (y == 0 || y == 2) && x % 4 == 0;
    int is_read = z % 2 == 0 && y >= 1 && y < 5 && x % 2 == 0 && x < 6;
    CHECK_EQ(cells[i], is_read ? i + 1000 * is_written : 0);
  }
}

int resident = 5, linked[2] = {6, 7};
#pragma omp declare target to(resident) link(linked)

#pragma omp begin declare target
static int add_globals(void) { return resident++ + linked[1]++; }
#pragma omp end declare target

static void test_global_variables(void) {
  CHECK(is_mapped(&resident) && !is_mapped(linked));
  resident = 50;
  for (int pass = 0; pass < 2; pass++) {
    int total;
#pragma omp target map(tofrom : linked) map(from : total)
    total = add_globals();
    CHECK_EQ(total, 12 + 2 * pass);
#pragma omp target exit data map(delete : resident)
  }
  CHECK(resident == 50 && linked[1] == 9);
#pragma omp target update from(resident)
  CHECK_EQ(resident, 7);
}

/// Large enough for several staging buffers, and not a multiple of their size.
static void test_large_copies(void) {
  enum { COUNT = 5 * 1024 * 1024 + 13 };
  int *values = malloc(COUNT * sizeof *values), error_count = 0;
  for (int i = 0; i < COUNT; i++) values[i] = i;
#pragma omp target data map(tofrom : values[0 : COUNT])
  {
    memset(values, 0, COUNT * sizeof *values);
#pragma omp target
    values[COUNT - 1] = -values[COUNT - 1];
  }
  for (int i = 0; i < COUNT - 1; i++) error_count += values[i] != i;
  CHECK_EQ(error_count, 0);
  CHECK_EQ(values[COUNT - 1], 1 - COUNT);
  free(values);
}

int main(void) {
  test_reference_counts();
  test_delete_and_hold();
  test_pointer_translation();
  test_members();
  test_attachment();
  test_firstprivate_aggregates();
  test_strided_updates();
  test_global_variables();
  test_large_copies();
  return check_summary();
}
