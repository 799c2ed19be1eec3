/// The optimizer lets all threads of an SPMDized kernel run its memset and memcpy, without a guard.
// flags: -latomic
// spmdized: 3
#include "../support/check.h"

struct row {
  int cells[24];
};

int main(void) {
  double _Complex wave = 0;
#pragma omp target teams distribute num_teams(2) reduction(+ : wave)
  for (int row = 0; row < 4; row++) {
#pragma omp parallel for reduction(+ : wave)
    for (int i = 0; i < 50; i++) wave += i;
  }
  CHECK(wave == 4 * 1225);

  struct row rows[4];
#pragma omp target teams distribute num_teams(2) map(from : rows)
  for (int row = 0; row < 4; row++) {
    struct row tile = {{0}};
#pragma omp parallel for
    for (int i = 0; i < 24; i++) tile.cells[i] += row + i;
    rows[row] = tile;
#pragma omp parallel for
    for (int i = 0; i < 24; i++) rows[row].cells[i] *= 2;
  }
  for (int i = 0; i < 4 * 24; i++) CHECK_EQ(rows[i / 24].cells[i % 24], 2 * (i / 24 + i % 24));
  return check_summary();
}
