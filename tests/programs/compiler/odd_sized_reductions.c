/// clang shuffles the last 1 or 2 bytes of a reduction item with a 4-byte store.
// link step: it fixes the store width in the callbacks
// spmdized: 1
#include "../support/check.h"

struct odd {
  unsigned char bytes[3];
};

static void add_bytes(struct odd *into, const struct odd *from) {
  for (int k = 0; k < 3; k++) into->bytes[k] += from->bytes[k];
}
#pragma omp declare reduction(+ : struct odd : add_bytes(&omp_out, &omp_in))

int main(void) {
  for (int teams = 1; teams < 40; teams += 18) {
    struct odd odd = {{1, 2, 3}};
    short three[3] = {1, 1, 1};
#pragma omp target teams distribute parallel for num_teams(teams) thread_limit(45) reduction(+ : odd, three)
    for (int i = 0; i < 700; i++) odd.bytes[i % 3]++, three[i % 3] += 2;
    CHECK(odd.bytes[0] == 235 && odd.bytes[1] == 235 && odd.bytes[2] == 236);
    CHECK(three[0] == 469 && three[1] == 467 && three[2] == 467);
  }
  return check_summary();
}
