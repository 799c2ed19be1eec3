/// Each kernel is called with distinct arrays, for which the host launches its noalias entry, and with
/// pointers that alias, for which that entry would compute another result. The kernels hold no check,
/// which would keep them from having such an entry.
#include "../support/check.h"

enum { COUNT = 64 };
static int first[COUNT], second[COUNT], third[COUNT];
int named[COUNT];
#pragma omp declare target to(named)

struct view {
  int count, *output, *input;
};

#define FOR_EACH(...) PRAGMA(omp target teams distribute parallel for __VA_ARGS__) for (int i = 0; i < COUNT; i++)
/// Gives 2 * i + 1 if the arrays are distinct, and 2 * i + 2 if they are the same.
#define ADD_TWICE(output, input) (output)[i] = (input)[i] + 1, (output)[i] += (input)[i]

static void add_parameters(int *output, int *input) { FOR_EACH() ADD_TWICE(output, input); }

static void add_device_pointers(int *output, int *input) {
#pragma omp target data use_device_ptr(input)
  FOR_EACH(is_device_ptr(input)) ADD_TWICE(output, input);
}

static void add_to_named(int *input) { FOR_EACH() ADD_TWICE(named, input); }

static void add_members(int *output, int *input) {
  struct view view = {COUNT, output, input};
  FOR_EACH(map(to : view, view.output[ : 0], view.input[ : 0])) ADD_TWICE(view.output, view.input);
}

/// The input is an element of a table, so the host cannot tell which array it is.
static void add_from_table(int *output, int *input, int is_table_written) {
  int *table[COUNT];
#pragma omp target data map(alloc : table)
  {
    FOR_EACH() table[i] = is_table_written ? output : input;
    if (is_table_written) {
      FOR_EACH() ADD_TWICE(table[i], input);
    } else {
      FOR_EACH() ADD_TWICE(output, table[i]);
    }
  }
}

static void add_outputs(int *output, int *other_output) {
  int *input = third;
  FOR_EACH() output[i] = input[i] + 1, other_output[i] = input[i], output[i] += other_output[i] + (output[i] == i) * 2;
}

static void reset_arrays(void) {
  for (int i = 0; i < COUNT; i++) first[i] = second[i] = third[i] = named[i] = i;
#pragma omp target update to(first, second, third, named)
}

static int count_errors(int *output, int increment) {
  int error_count = 0;
#pragma omp target update from(output[ : COUNT])
  for (int i = 0; i < COUNT; i++) error_count += output[i] != 2 * i + increment;
  reset_arrays();
  return error_count;
}

/// The host's copy of the structure is not what the second kernel must read.
static void scale_after_device_update(void) {
  struct view view = {1, first, second};
#pragma omp target data map(to : view, view.output[ : 0], view.input[ : 0])
  {
#pragma omp target
    view.count = COUNT;
#pragma omp target teams distribute parallel for
    for (int i = 0; i < COUNT; i++) view.output[i] = 2 * view.input[i] + view.count;
  }
}

/// A thread reads what another has stored through a parameter before a barrier.
static void reverse_through_output(int *output, int *input) {
#pragma omp target teams num_teams(1) thread_limit(COUNT)
#pragma omp parallel
  {
    int i = omp_get_thread_num(), mirror = COUNT - 1 - i, before = output[i];
#pragma omp barrier
    output[mirror] = input[mirror] + 5;
#pragma omp barrier
    int after = output[i];
#pragma omp barrier
    output[i] = before + after;
  }
}

int main(void) {
#pragma omp target enter data map(alloc : first, second, third)
  reset_arrays();
  for (int is_aliased = 0; is_aliased < 2; is_aliased++) {
    int *input = is_aliased ? first : second, increment = 1 + is_aliased;
    add_parameters(first, input);
    CHECK_EQ(count_errors(first, increment), 0);
    add_device_pointers(first, input);
    CHECK_EQ(count_errors(first, increment), 0);
    add_to_named(is_aliased ? named : second);
    CHECK_EQ(count_errors(named, increment), 0);
    add_members(first, input);
    CHECK_EQ(count_errors(first, increment), 0);
    add_from_table(first, input, 0);
    CHECK_EQ(count_errors(first, increment), 0);
    add_from_table(first, input, 1);
    CHECK_EQ(count_errors(first, increment), 0);
    add_outputs(first, input);
    CHECK_EQ(count_errors(first, increment), 0);
  }
  scale_after_device_update();
  CHECK_EQ(count_errors(first, COUNT), 0);
  reverse_through_output(first, second);
  CHECK_EQ(count_errors(first, 5), 0);
  return check_summary();
}
