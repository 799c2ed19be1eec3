/// The threads of a combined loop share their team's copy of an array section and of an object.
// link step: clang gives each thread of an SPMD kernel its own copy
#include "../support/check.h"

struct Counter {
  int value = 0;
  ~Counter() { value = -1; }
};

int main() {
  int bins[4] = {0}, *section = bins;
#pragma omp target teams map(tofrom : section[0 : 4]) reduction(+ : section[0 : 4]) num_teams(3)
#pragma omp distribute parallel for
  for (int i = 0; i < 1000; i++) {
#pragma omp atomic
    section[i % 4] += 1;
  }
  for (int bin : bins) CHECK_EQ(bin, 250);

  Counter counter;
  int last_index = 0, largest = 0;
#pragma omp target teams num_teams(1) firstprivate(counter) map(last_index) reduction(max : largest)
#pragma omp distribute parallel for lastprivate(last_index) reduction(max : largest)
  for (int i = 0; i < 1000; i++) {
    int ticket;
#pragma omp atomic capture
    ticket = ++counter.value;
    if (ticket > largest) largest = ticket;
    last_index = i;
  }
  CHECK_EQ(largest, 1000);
  CHECK_EQ(last_index, 999);
  return check_summary();
}
