/// A team's sequential part runs once and in order, also after SPMDization.
// spmdized: 10
#include "../support/check.h"

enum { GRID = 4, WIDTH = 150 };
static int cell[GRID][WIDTH], state[GRID];

static void reset(void) {
  memset(cell, 0, sizeof cell);
  for (int t = 0; t < GRID; t++) state[t] = t + 1;
}

#define CHECK_CELLS(expected)                                       \
  for (int t = 0; t < GRID; t++)                                    \
    for (int i = 0; i < WIDTH; i++) CHECK_EQ(cell[t][i], expected); \
  reset()

#define EACH_TEAM                                                     \
  PRAGMA(omp target teams distribute num_teams(GRID) map(cell, state)) \
  for (int t = 0; t < GRID; t++)

#define ADD_TO_ROW(amount)  \
  PRAGMA(omp parallel for)  \
  for (int i = 0; i < WIDTH; i++) cell[t][i] += amount

static inline int take_one(int *left) { return *left > 0 ? (*left)-- : 0; }

static void test_then_change(void) {
  EACH_TEAM {
    if (state[t] > 0) {
      state[t] = 0;
      ADD_TO_ROW(5);
    }
  }
  CHECK_CELLS(5);

  EACH_TEAM {
    int before = state[t];
    state[t] = before * 10;
    ADD_TO_ROW(state[t]);
    for (int k = 0; k < before; k++) {
      ADD_TO_ROW(1);
    }
  }
  CHECK_CELLS(11 * (t + 1));

  EACH_TEAM {
    while (take_one(&state[t])) {
      ADD_TO_ROW(1);
    }
  }
  CHECK_CELLS(t + 1);
}

/// The sequential part reads what the region before it wrote, and what the region after it
/// overwrites.
static void test_read_between_regions(void) {
  EACH_TEAM {
    while (cell[t][WIDTH - 1] < 3 + t) {
      ADD_TO_ROW(1);
    }
  }
  CHECK_CELLS(3 + t);

  EACH_TEAM {
    for (int round = 0; round < 3; round++) {
      int first = cell[t][0];
#pragma omp parallel for firstprivate(first)
      for (int i = 0; i < WIDTH; i++) cell[t][i] = 2 * first + 1;
    }
  }
  CHECK_CELLS(7);
}

static void test_team_variables(void) {
  EACH_TEAM {
    int tile[WIDTH], step = 0;
    for (int round = 0; round < 3; round++) {
      step += t;
#pragma omp parallel for
      for (int i = 0; i < WIDTH; i++) tile[i] = i + step;
      tile[0] = step;
      ADD_TO_ROW(tile[WIDTH - 1 - i] + i);
    }
  }
  CHECK_CELLS(3 * (WIDTH - 1) + 6 * t);

  EACH_TEAM {
    int ticket;
#pragma omp atomic capture
    ticket = state[t]++;
    ADD_TO_ROW(ticket + state[t]);
  }
  CHECK_CELLS(2 * t + 3);
}

static void test_no_region_at_all(void) {
  EACH_TEAM {
    for (int i = 0; i < WIDTH; i++) cell[t][i] += state[t]++;
  }
  CHECK_CELLS(t + 1 + i);
}

/// Teams take different paths, and some start no region.
static void test_uneven_teams(void) {
  EACH_TEAM {
    if (t == 1) continue;
    if (t % 2) {
      ADD_TO_ROW(t);
    } else {
#pragma omp parallel for num_threads(7) schedule(dynamic)
      for (int i = 0; i < WIDTH; i++) cell[t][i] = t;
    }
  }
  CHECK_CELLS(t == 1 ? 0 : t);
}

int main(void) {
  reset();
  test_then_change();
  test_read_between_regions();
  test_team_variables();
  test_no_region_at_all();
  test_uneven_teams();
  return check_summary();
}
