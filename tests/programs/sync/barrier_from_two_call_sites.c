/// Threads may call a routine that contains a barrier from different call sites.
// spmdized: 2
#include "../support/check.h"

struct shared {
  int cells[100], early;
};

static void add(int *cells, int value) {
#pragma omp for
  for (int i = 0; i < 100; i++) cells[i] += value;
}

static void test_in_team(struct shared *team) {
  if (omp_get_thread_num() % 3 == 0) {
    fetch_increment(&team->early);
    add(team->cells, 1);
    CHECK_EQ(team->cells[99], 1);
  } else {
    add(team->cells, make_opaque(1));
  }
}

#include "../support/every_team.h"

int main(void) {
  run_in_every_team();
  return check_summary();
}
