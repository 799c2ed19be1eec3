/// Atomic operations on more than 8 bytes are indivisible.
// flags: -latomic -Wno-atomic-alignment
// spmdized: 1
#include "../support/check.h"

enum { N = 150 };

struct triple {
  long a, b, c;
};

int main(void) {
  double _Complex sum = 0, pair = 0;
  __int128 wide = 0;
  struct triple slot = {0, 0, 0};
  long taken = 0;
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(45) \
    map(sum, pair, wide, slot) reduction(+ : taken)
  for (int i = 1; i <= N; i++) {
    double _Complex observed, local_value = i - i * 1.0i;
#pragma omp atomic
    sum += local_value;
#pragma omp atomic
    wide += ~0ul;
#pragma omp atomic write
    pair = local_value;
#pragma omp atomic read
    observed = pair;
    CHECK(__real__ observed == -__imag__ observed);

    struct triple item = {i, 2 * i, 3 * i};
    __atomic_exchange(&slot, &item, &item, __ATOMIC_SEQ_CST);
    CHECK(item.b == 2 * item.a && item.c == 3 * item.a);
    taken += item.a;
  }
  CHECK(__real__ sum == N * (N + 1) / 2 && __imag__ sum == -__real__ sum);
  CHECK(wide == (__int128)~0ul * N);
  CHECK_EQ(taken + slot.a, N * (N + 1) / 2);
  return check_summary();
}
