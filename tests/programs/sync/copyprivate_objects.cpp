/// copyprivate calls the copy assignment of C++ objects, once for each thread that receives.
// link step: the runtime alone cannot reach an object on another thread's stack
// spmdized: 2
#include "../support/check.h"

struct shared {};

/// Assignment is not a copy of the bytes: it counts, and preserves the owner.
struct AssignmentCounter {
  int owner, assignments = 0;
  long entries[9] = {};
  explicit AssignmentCounter(int owner) : owner(owner) {}
  AssignmentCounter &operator=(const AssignmentCounter &from) {
    for (int k = 0; k < 9; k++) entries[k] = from.entries[k];
    assignments++;
    return *this;
  }
};

/// Owns heap memory, which assignment copies.
struct Buffer {
  int *cells = new int[4]();
  ~Buffer() { delete[] cells; }
  Buffer &operator=(const Buffer &from) {
    for (int k = 0; k < 4; k++) cells[k] = from.cells[k];
    return *this;
  }
};

static void test_in_team(shared *) {
  int thread_num = omp_get_thread_num();
  bool ran_single = false;
  AssignmentCounter assignment_counter(thread_num);
  Buffer buffer;
  int *local_cells = buffer.cells;
#pragma omp single copyprivate(assignment_counter, buffer)
  {
    ran_single = true;
    for (int k = 0; k < 9; k++) assignment_counter.entries[k] = k * k;
    buffer.cells[3] = 33;
  }
  CHECK_EQ(assignment_counter.owner, thread_num);
  CHECK_EQ(assignment_counter.assignments, !ran_single);
  CHECK_EQ(assignment_counter.entries[8], 64);
  CHECK(buffer.cells == local_cells);
  CHECK_EQ(buffer.cells[3], 33);
}

#include "../support/every_team.h"

int main() {
  run_in_every_team();
  return check_summary();
}
