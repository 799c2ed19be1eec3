/// Atomic constructs of each form and width are indivisible, within a team and between teams.
// spmdized: 2
#include "../support/check.h"

enum { N = 500 };

static void test_updates(void) {
  signed char tiny = 0;
  short small = 0;
  unsigned bits = 0;
  long wide = 0, top = -1;
  float single = 0;
  double twice = 1, low = N;
  int tickets = 0, taken[N] = {0}, claimed = -1, claims = 0;
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(45) \
    map(tiny, small, bits, wide, top, single, twice, low, tickets, taken, claimed, claims)
  for (int i = 0; i < N; i++) {
    int ticket, before;
#pragma omp atomic
    tiny ^= i % 128;
#pragma omp atomic update seq_cst
    small += 3;
#pragma omp atomic relaxed
    bits |= 1u << i % 32;
#pragma omp atomic hint(omp_sync_hint_contended)
    wide -= 1L << 33;
#pragma omp atomic
    single += 0.5f;
#pragma omp atomic
    twice *= i % 50 ? 1 : 2;
#pragma omp atomic compare
    top = top < i ? i : top;
#pragma omp atomic capture acq_rel
    ticket = tickets++;
    taken[ticket]++;
#pragma omp atomic compare capture
    {
      before = claimed;
      if (claimed == -1) { claimed = i; }
    }
    if (before == -1) claims++;
    if (i == 7) {
#pragma omp atomic write
      low = 0.25;
    }
  }
  int parity = 0;
  for (int i = 0; i < N; i++) parity ^= i % 128;
  CHECK_EQ(tiny, parity);
  CHECK_EQ(small, 3 * N);
  CHECK_EQ(bits, ~0u);
  CHECK_EQ(wide, -(long)N * (1L << 33));
  CHECK(single == N / 2 && twice == 1024 && low == 0.25);
  CHECK_EQ(top, N - 1);
  CHECK_EQ(claims, 1);
  for (int i = 0; i < N; i++) CHECK_EQ(taken[i], 1);
}

/// The last team to arrive reads what all the others wrote before their flush.
static void test_flush_reaches_other_teams(void) {
  enum { GRID = 20 };
  int part[GRID], arrived = 0, total = 0;
#pragma omp target teams distribute num_teams(GRID) map(alloc : part) map(arrived, total)
  for (int team = 0; team < GRID; team++) {
    part[team] = team + 1;
#pragma omp flush
    if (fetch_increment(&arrived) == GRID - 1) {
#pragma omp flush
      for (int k = 0; k < GRID; k++) total += part[k];
    }
  }
  CHECK_EQ(total, GRID * (GRID + 1) / 2);
}

int main(void) {
  test_updates();
  test_flush_reaches_other_teams();
  return check_summary();
}
