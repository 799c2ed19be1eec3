/// Locks exclude, between the lanes of one warp too.
// spmdized: 2
#include "../support/check.h"

struct shared {
  omp_lock_t lock, hinted, stripes[3];
  omp_nest_lock_t nest, hinted_nest;
  int totals[4], striped[3], acquire_count;
};

/// Loses updates unless the caller excludes all others.
static void increment_slowly(int *total) {
  int old = *(volatile int *)total;
  *(volatile int *)total = make_opaque(old) + 1;
}

static void test_simple_locks(struct shared *shared) {
  int stripe = omp_get_thread_num() % 3;
  for (int round = 0; round < 2; round++) {
    omp_set_lock(&shared->lock);
    increment_slowly(&shared->totals[0]);
    omp_unset_lock(&shared->lock);
  }
  while (!omp_test_lock(&shared->hinted)) {}
  increment_slowly(&shared->totals[1]);
  omp_unset_lock(&shared->hinted);

  omp_set_lock(&shared->stripes[stripe]);
  increment_slowly(&shared->striped[stripe]);
  omp_unset_lock(&shared->stripes[stripe]);
}

static void test_nestable_locks(struct shared *shared) {
  omp_set_nest_lock(&shared->nest);
  omp_set_nest_lock(&shared->nest);
  CHECK_EQ(omp_test_nest_lock(&shared->nest), 3);
  omp_unset_nest_lock(&shared->nest);
  omp_unset_nest_lock(&shared->nest);
  increment_slowly(&shared->totals[2]);
  omp_unset_nest_lock(&shared->nest);

  int depth;
  while (!(depth = omp_test_nest_lock(&shared->hinted_nest))) {}
  CHECK_EQ(depth, 1);
  increment_slowly(&shared->totals[3]);
  omp_unset_nest_lock(&shared->hinted_nest);
}

static void test_held_locks_fail(struct shared *shared) {
  int is_acquired = omp_test_lock(&shared->lock);
  if (is_acquired) fetch_increment(&shared->acquire_count), omp_set_nest_lock(&shared->nest);
#pragma omp barrier
  CHECK_EQ(shared->acquire_count, 1);
  if (!is_acquired) CHECK_EQ(omp_test_nest_lock(&shared->nest), 0);
#pragma omp barrier
  if (is_acquired) omp_unset_lock(&shared->lock), omp_unset_nest_lock(&shared->nest);
#pragma omp barrier
}

static void test_in_team(struct shared *shared) {
  int size = omp_get_num_threads();
#pragma omp single
  {
    omp_init_lock(&shared->lock);
    omp_init_lock_with_hint(&shared->hinted, omp_sync_hint_contended);
    for (int k = 0; k < 3; k++) omp_init_lock(&shared->stripes[k]);
    omp_init_nest_lock(&shared->nest);
    omp_init_nest_lock_with_hint(&shared->hinted_nest, omp_sync_hint_speculative);
  }
  test_simple_locks(shared);
  test_nestable_locks(shared);
#pragma omp barrier
  CHECK_EQ(shared->totals[0], 2 * size);
  CHECK_EQ(shared->totals[1], size);
  CHECK_EQ(shared->totals[2], size);
  CHECK_EQ(shared->totals[3], size);
  for (int k = 0; k < 3; k++) CHECK_EQ(shared->striped[k], (size + 2 - k) / 3);
  test_held_locks_fail(shared);
#pragma omp single
  {
    omp_destroy_lock(&shared->lock);
    omp_destroy_nest_lock(&shared->nest);
  }
}

#include "../support/every_team.h"

/// A nestable lock belongs to a task: neither a child task nor an inner region owns it.
static void test_ownership_is_by_task(void) {
#pragma omp target
  {
    omp_nest_lock_t lock;
    omp_init_nest_lock(&lock);
    omp_set_nest_lock(&lock);
#pragma omp task shared(lock)
    CHECK_EQ(omp_test_nest_lock(&lock), 0);
#pragma omp taskwait
#pragma omp parallel num_threads(40)
    if (omp_get_thread_num() > 0) CHECK_EQ(omp_test_nest_lock(&lock), 0);
    CHECK_EQ(omp_test_nest_lock(&lock), 2);
    omp_unset_nest_lock(&lock);
    omp_unset_nest_lock(&lock);
    omp_destroy_nest_lock(&lock);
  }
}

int main(void) {
  run_in_every_team();
  test_ownership_is_by_task();
  return check_summary();
}
