/// In an SPMDized kernel each side effect of the sequential part happens once, whatever performs it,
/// and all threads get its result.
// link step: stock LTO leaves these kernels generic, and shares a recursive routine's frame
// spmdized: 9
// prints: team 1 says 3
#include "../support/check.h"
#include <stdlib.h>

enum { TEAM_COUNT = 2, WIDTH = 70, LARGE_COUNT = 9000 };
struct pair {
  long first, second[4];
};

#pragma omp begin declare target
static int call_counts[TEAM_COUNT];

__attribute__((noinline)) static int count_call(int team) { return ++call_counts[team]; }
__attribute__((noinline)) static void set_both(int *left, int *right, int value) { *left += value, *right += value; }
__attribute__((noinline)) static int *select_address(int *left, int *right, int is_left) {
  call_counts[omp_get_team_num()]++;
  return is_left ? left : right;
}
__attribute__((noinline)) static struct pair create_pair(int team) {
  return (struct pair){count_call(team), {1, 2, 3, team}};
}

/// Writes to memory that is on the stack in one call and shared in another, and forks.
__attribute__((noinline)) static void increment_then_fill(int *counter, int *row) {
  ++*counter;
  int value = *counter;
#pragma omp parallel for
  for (int i = 0; i < WIDTH; i++) row[i] += value;
}

static long sum_recursively(int depth) {
  long sum = 0;
  if (depth > 0) {
    long below = sum_recursively(depth - 1);
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < WIDTH; i++) sum += below + 1;
    sum += sum_recursively(depth - 1) - below;
  }
  return sum;
}

static void add_one(int *row) { row[0] += 1; }
static void add_two_everywhere(int *row) {
#pragma omp parallel for
  for (int i = 0; i < WIDTH; i++) row[i] += 2;
}
#pragma omp end declare target

#define EACH_TEAM                                                          \
  memset(rows, 0, sizeof rows);                                            \
  PRAGMA(omp target teams distribute num_teams(TEAM_COUNT) map(rows))      \
  for (int team = 0; team < TEAM_COUNT; team++)
#define EACH_COLUMN PRAGMA(omp parallel for) for (int i = 0; i < WIDTH; i++)
#define CHECK_ROWS(expected)                      \
  for (int team = 0; team < TEAM_COUNT; team++)   \
    for (int i = 0; i < WIDTH; i++) CHECK_EQ(rows[team][i], expected)

int main(void) {
  int rows[TEAM_COUNT][WIDTH];
  EACH_TEAM {
    int first = count_call(team);
    struct pair pair = create_pair(team);
    int third = count_call(team);
    printf("team %d says %d\n", team, third);
    EACH_COLUMN rows[team][i] = first + 10 * pair.first + 100 * third + pair.second[i % 4];
  }
  CHECK_ROWS(321 + (i % 4 == 3 ? team : i % 4 + 1));

  EACH_TEAM {
    int *block = malloc(WIDTH * sizeof *block);
    EACH_COLUMN block[i] = i + team;
    EACH_COLUMN rows[team][i] = block[WIDTH - 1 - i];
    free(block);
  }
  CHECK_ROWS(WIDTH - 1 - i + team);

  EACH_TEAM {
    int both_private = 1, also_private = 2, beside_shared = 3, left = 4, right = 5;
    set_both(&both_private, &also_private, 10);
    set_both(&beside_shared, &rows[team][0], 100);
    *select_address(&left, &right, team) += 1000;
    EACH_COLUMN rows[team][i] += both_private + also_private + beside_shared + 2 * left + right;
  }
  CHECK_ROWS(139 + (team ? 2000 : 1000) + (i ? 0 : 100));

  int counters[TEAM_COUNT] = {0};
  EACH_TEAM {
    int counter = 5;
    increment_then_fill(&counter, rows[team]);
    increment_then_fill(&counters[team], rows[team]);
    *(team ? &counter : &counters[team]) += 10;
    // The same routine, in a region.
#pragma omp parallel num_threads(2)
#pragma omp single
    increment_then_fill(&counters[team], rows[team]);
    increment_then_fill(&counter, rows[team]);
  }
  CHECK_ROWS(6 + 1 + (team ? 2 + 17 : 12 + 7));

  EACH_TEAM {
    prevent_spmdization();
    int counter = team;
    increment_then_fill(&counter, rows[team]);
  }
  CHECK_ROWS(team + 1);

  EACH_TEAM {
    long sum = sum_recursively(2);
    EACH_COLUMN rows[team][i] = sum;
  }
  CHECK_ROWS(WIDTH * (WIDTH + 1));

  EACH_TEAM {
    int large[LARGE_COUNT];
    large[0] = team;
#pragma omp parallel for
    for (int i = 1; i < LARGE_COUNT; i++) large[i] = i;
    EACH_COLUMN rows[team][i] = large[0] + large[LARGE_COUNT - 1 - i];
  }
  CHECK_ROWS(team + LARGE_COUNT - 1 - i);

  EACH_TEAM {
    void (*volatile update)(int *) = team ? add_one : add_two_everywhere;
    update(rows[team]);
    update(rows[team]);
  }
  CHECK_ROWS(team ? 2 * (i == 0) : 4);

  // Each atomic load has one result, even while another team changes the variable.
  int ticks[1] = {0};
  EACH_TEAM {
    for (int round = 0; round < 4; round++) {
      __atomic_fetch_add(ticks, 1, __ATOMIC_RELAXED);
      int seen = __atomic_load_n(ticks, __ATOMIC_RELAXED), least = seen, most = seen;
#pragma omp parallel reduction(min : least) reduction(max : most)
      least = most = seen;
      EACH_COLUMN rows[team][i] += least == most;
    }
  }
  CHECK_ROWS(4);
  return check_summary();
}
