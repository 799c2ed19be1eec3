/// Runs a program's checks in every kind of team. Before including this, define `struct shared`
/// (one for each team, zeroed) and `in_team(struct shared *)`, which all threads of a team call.
#ifndef EVERY_TEAM_H
#define EVERY_TEAM_H

#include "check.h"

enum { TEAMS = 2, BLOCK = 160, OUTER_THREADS = 34, TEAM_STATE_COUNT = OUTER_THREADS };

struct team_state {
  struct shared memory;
  int finished, team_size;
};
static struct team_state team_states[TEAM_STATE_COUNT];

#pragma omp begin declare target
static void enter_team(struct team_state *team_state) {
  if (omp_get_thread_num() == 0) team_state->team_size = omp_get_num_threads();
  test_in_team(&team_state->memory);
  fetch_increment(&team_state->finished);
}
#pragma omp end declare target

static void launch_spmd_kernel(struct team_state *team_state, int size, int block) {
  // The host evaluates num_threads too, to size the block.
#pragma omp target teams num_teams(TEAMS) thread_limit(block) map(team_state[ : TEAMS])
#pragma omp parallel num_threads(omp_is_initial_device() ? block : size)
  enter_team(&team_state[omp_get_team_num()]);
}

static void launch_spmdizable_kernel(struct team_state *team_state, int size) {
#pragma omp target teams distribute num_teams(TEAMS) thread_limit(BLOCK) map(team_state[ : TEAMS])
  for (int team = 0; team < TEAMS; team++) {
    team_state[team].team_size = -1;
#pragma omp parallel num_threads(size)
    enter_team(&team_state[team]);
  }
}

/// A size of 0 selects the team's initial thread, outside any parallel region.
static void launch_generic_kernel(struct team_state *team_state, int size) {
#pragma omp target teams distribute num_teams(TEAMS) thread_limit(BLOCK) map(team_state[ : TEAMS])
  for (int team = 0; team < TEAMS; team++) {
    prevent_spmdization();
    if (size == 0) {
      enter_team(&team_state[team]);
    } else {
#pragma omp parallel num_threads(size)
      enter_team(&team_state[team]);
    }
  }
}

/// Each lane is a team of its own, and its neighbors must not affect it.
static void launch_serialized_regions(struct team_state *team_state) {
#pragma omp target parallel num_threads(OUTER_THREADS) map(team_state[ : OUTER_THREADS])
  {
    struct team_state *lane_state = &team_state[omp_get_thread_num()];
#pragma omp parallel num_threads(1)
    enter_team(lane_state);
  }
}

static void expect_teams(const char *kind, int teams, int size) {
  for (int team = 0; team < teams; team++) {
    if (team_states[team].team_size == size && team_states[team].finished == size) continue;
    printf("%s, team %d: requested %d threads, actual %d, of which %d finished\n", kind, team, size,
           team_states[team].team_size, team_states[team].finished);
    check_error_count++;
  }
  memset((void *)team_states, 0, sizeof team_states);
}

/// Logs the current team, so that a hang or a diagnostic can be attributed to it.
static void log_team(const char *kind, int size) { fprintf(stderr, "%s team of %d\n", kind, size); }

#define RUN_IN_TEAMS(kind, teams, size, launch) \
  (log_team(kind, size), launch, expect_teams(kind, teams, size))

static void run_in_every_team(void) {
  const int sizes[] = {1, 2, 7, 32, 33, 45, 64, 97, 128};
  for (int k = 0; k < LENGTH(sizes); k++) {
    int size = sizes[k];
    RUN_IN_TEAMS("whole SPMD", TEAMS, size, launch_spmd_kernel(team_states, size, size));
    RUN_IN_TEAMS("partial SPMD", TEAMS, size, launch_spmd_kernel(team_states, size, BLOCK));
    RUN_IN_TEAMS("SPMDizable", TEAMS, size, launch_spmdizable_kernel(team_states, size));
    RUN_IN_TEAMS("generic", TEAMS, size, launch_generic_kernel(team_states, size));
  }
  RUN_IN_TEAMS("initial", TEAMS, 1, launch_generic_kernel(team_states, 0));
  RUN_IN_TEAMS("serialized", OUTER_THREADS, 1, launch_serialized_regions(team_states));
}

#endif
