/// Regions are reached through function pointers, virtual calls, lambdas and templates.
// spmdized: 1
#include "../support/check.h"

#pragma omp begin declare target
static int get_region_size(int requested) {
  int ran = 0;
#pragma omp parallel num_threads(requested)
  fetch_increment(&ran);
  return ran;
}

static int sum_in_region(int trip_count) {
  int sum = 0;
#pragma omp parallel for reduction(+ : sum) num_threads(45)
  for (int i = 0; i < trip_count; i++) sum += i;
  return sum;
}

struct Job {
  virtual int run() const = 0;
  virtual ~Job() {}
};
struct Count : Job {
  int run() const override { return get_region_size(33); }
};
struct Sum : Job {
  int run() const override { return sum_in_region(10); }
};

struct Table {
  int squares[8];
  constexpr Table() : squares() {
    for (int k = 0; k < 8; k++) squares[k] = k * k;
  }
};
Table table;
#pragma omp end declare target

int triple(int value) { return 3 * value; }
#pragma omp declare target to(triple) indirect

template <class Body> static void for_each(int trip_count, Body body) {
#pragma omp target teams distribute parallel for firstprivate(body)
  for (int i = 0; i < trip_count; i++) body(i);
}

static void test_pointers_and_virtual_calls() {
#pragma omp target
  {
    int (*const functions[])(int) = {get_region_size, sum_in_region, triple};
    CHECK_EQ(functions[make_opaque(0)](7), 7);
    CHECK_EQ(functions[make_opaque(1)](100), 4950);
    for (int k = 0; k < 2; k++) {
      Job *job = make_opaque(k) ? static_cast<Job *>(new Sum) : new Count;
      CHECK_EQ(job->run(), k ? 45 : 33);
      delete job;
    }
  }
  // Lanes of one warp call different functions.
#pragma omp target parallel num_threads(45)
  {
    int (*const functions[])(int) = {get_region_size, sum_in_region, triple};
    const int expected_values[] = {1, 0, 3};
    int which = make_opaque(omp_get_thread_num() % 3);
    CHECK_EQ(functions[which](1), expected_values[which]);
  }
}

static void test_lambdas() {
  int *cells = static_cast<int *>(omp_target_alloc(300 * sizeof(int), omp_get_default_device()));
  for_each(300, [=](int i) { cells[i] = table.squares[i % 8]; });
  for_each(300, [=](int i) { CHECK_EQ(cells[299 - i], (299 - i) % 8 * ((299 - i) % 8)); });
  omp_target_free(cells, omp_get_default_device());
}

int main() {
  test_pointers_and_virtual_calls();
  test_lambdas();
  return check_summary();
}
