/// clang leaves temporaries, and objects that only their methods see, on the main thread's stack.
// link step: it globalizes them
// spmdized: 2
#include "../support/check.h"

enum { WIDTH = 40 };

template <class Body> static void test_team_for(const Body &body) {
#pragma omp parallel for
  for (int i = 0; i < WIDTH; i++) body(i);
}

template <class Body> __attribute__((noinline)) static void by_value(Body body) { test_team_for(body); }

struct alignas(64) Tile {
  long values[WIDTH];
  explicit Tile(long factor) {
#pragma omp parallel for
    for (int i = 0; i < WIDTH; i++) values[i] = factor * i;
  }
  long sum() const {
    CHECK_EQ((long)this % 64, 0);
    long total = 0;
    for (long value : values) total += value;
    return total;
  }
};

static void expect_everywhere(const long &actual, long expected) {
#pragma omp parallel num_threads(WIDTH)
  CHECK_EQ(actual, expected);
}

int main() {
  long sums[2][2], cells[2][WIDTH];
  // SPMDized.
#pragma omp target teams distribute num_teams(2) map(from : sums, cells)
  for (int team = 0; team < 2; team++) {
    Tile tile(team + 1);
    sums[team][0] = tile.sum();
    sums[team][1] = Tile(team + 2).sum();
    test_team_for([&](int i) { cells[team][i] = team + i; });
  }
  CHECK_EQ(sums[1][0], 2 * 780);
  CHECK_EQ(sums[1][1], 3 * 780);
  CHECK_EQ(cells[1][39], 40);

#pragma omp target teams distribute num_teams(2)
  for (int team = 0; team < 2; team++) {
    prevent_spmdization();
    long hidden = make_opaque(team);
    test_team_for([=](int) { CHECK_EQ(hidden, team); });
    by_value([=](int) { CHECK_EQ(hidden, team); });
    expect_everywhere(hidden + 5, team + 5);
    CHECK_EQ(Tile(team + 1).sum(), (team + 1) * 780);
  }
  return check_summary();
}
