/// Levels, ancestors and team sizes are right at every depth, whichever regions are serialized,
/// and when only some lanes of a warp enter them.
// spmdized: 2
#include "../support/check.h"

enum { MAX_DEPTH = 6 };
struct lineage {
  int level, thread[MAX_DEPTH + 1], size[MAX_DEPTH + 1];
};

static void check_lineage(const struct lineage *known) {
  int active = 0;
  for (int level = 0; level <= known->level; level++) {
    CHECK_EQ(omp_get_ancestor_thread_num(level), known->thread[level]);
    CHECK_EQ(omp_get_team_size(level), known->size[level]);
    active += known->size[level] > 1;
  }
  CHECK_EQ(omp_get_level(), known->level);
  CHECK_EQ(omp_get_active_level(), active);
  CHECK_EQ(omp_in_parallel(), active > 0);
  CHECK_EQ(omp_get_thread_num(), known->thread[known->level]);
  CHECK_EQ(omp_get_num_threads(), known->size[known->level]);
  CHECK_EQ(omp_get_ancestor_thread_num(known->level + 1), -1);
  CHECK_EQ(omp_get_ancestor_thread_num(-1), -1);
  CHECK_EQ(omp_get_team_size(known->level + 1), -1);
  CHECK_EQ(omp_get_team_size(-1), -1);
}

static struct lineage join_values(struct lineage known) {
  known.level++;
  known.thread[known.level] = omp_get_thread_num();
  known.size[known.level] = omp_get_num_threads();
  return known;
}

/// Bit k of `forks` is the if clause of the kth region down. Threads stop at different depths.
static void descend(struct lineage known, unsigned forks, int max_depth) {
  struct lineage outer = known;
  check_lineage(&outer);
  if (outer.level >= max_depth) return;
  int ran = 0, size = 0;
#pragma omp parallel num_threads(37) if (forks & 1) firstprivate(outer, forks, max_depth)
  {
    struct lineage inner = join_values(outer);
    if (!(forks & 1)) CHECK_EQ(omp_get_num_threads(), 1);
    if (forks & 1 && outer.level == 0) CHECK_EQ(omp_get_num_threads(), 37);
    descend(inner, forks >> 1, max_depth - omp_get_thread_num() % 4);
    fetch_increment(&ran);
#pragma omp barrier
    check_lineage(&inner);
#pragma omp masked
    size = omp_get_num_threads();
  }
  CHECK_EQ(ran, size);
  check_lineage(&outer);
}

#pragma omp begin declare target
static const struct lineage initial = {0, {0}, {1}};
#pragma omp end declare target

int main(void) {
  const unsigned patterns[] = {0, 1, 2, 5, 6, 63};
  for (int k = 0; k < LENGTH(patterns); k++) {
    unsigned forks = patterns[k];
#pragma omp target teams distribute num_teams(2)
    for (int team = 0; team < 2; team++) descend(initial, forks, MAX_DEPTH);

#pragma omp target parallel num_threads(45) if (parallel : forks & 1)
    descend(join_values(initial), forks >> 1, MAX_DEPTH - omp_get_thread_num() % 7);

    // These outermost regions are always active, so their kernels need no main thread.
#pragma omp target parallel num_threads(45)
    descend(join_values(initial), forks >> 1, MAX_DEPTH - omp_get_thread_num() % 7);
#pragma omp target teams distribute num_teams(2)
    for (int team = 0; team < 2; team++) {
#pragma omp parallel num_threads(45)
      descend(join_values(initial), forks >> 1, 3);
    }

    // No call hides these regions from the optimizer.
#pragma omp target teams distribute num_teams(2)
    for (int team = 0; team < 2; team++) {
#pragma omp parallel num_threads(45) if (forks & 1)
      {
        struct lineage outer = join_values(initial);
        if (omp_get_thread_num() % 3 == 0) {
#pragma omp parallel num_threads(2) if (forks & 2)
          {
            struct lineage inner = join_values(outer);
            check_lineage(&inner);
          }
        }
        check_lineage(&outer);
      }
    }
  }
  return check_summary();
}
