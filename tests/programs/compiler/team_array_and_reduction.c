/// An SPMDized kernel frees a large team-level array after a teams reduction that only one thread
/// completes, and reduces an item whose size is not a power of two.
// link step: clang's callbacks overstate the struct's alignment
// spmdized: 3
#include "../support/check.h"

enum { CELLS = 6000 };

struct vector {
  float x, y, z;
};

static struct vector add(struct vector a, struct vector b) {
  return (struct vector){a.x + b.x, a.y + b.y, a.z + b.z};
}
#pragma omp declare reduction(+ : struct vector : omp_out = add(omp_out, omp_in))

int main(void) {
  long sum = 0;
#pragma omp target teams distribute num_teams(3) reduction(+ : sum)
  for (int row = 0; row < 6; row++) {
    int tile[CELLS];
#pragma omp parallel for
    for (int i = 0; i < CELLS; i++) tile[i] = i;
    sum += tile[row];
  }
  CHECK_EQ(sum, 15);

#pragma omp target teams num_teams(3) reduction(+ : sum)
  {
    int tile[CELLS];
#pragma omp parallel for
    for (int i = 0; i < CELLS; i++) tile[i] = i;
    sum += tile[7];
  }
  CHECK_EQ(sum, 36);

  struct vector total = {0};
#pragma omp target teams distribute parallel for num_teams(37) reduction(+ : total)
  for (int i = 0; i < 5000; i++) total = add(total, (struct vector){1, -2, 0.5f});
  CHECK(total.x == 5000 && total.y == -10000 && total.z == 2500);
  return check_summary();
}
