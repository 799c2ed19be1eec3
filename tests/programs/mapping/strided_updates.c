/// A strided update copies exactly its section.
// not libomptarget: it merges dimensions that are not contiguous, and scales a lower bound by the stride
#include "../support/check.h"

static int grid[4][6][8];

/// Counts the cells that differ from 1 in the section and 0 outside it, and clears all.
static int count_errors(int z_mask, int y_mask, int x_mask) {
  int error_count = 0;
  for (int z = 0; z < 4; z++)
    for (int y = 0; y < 6; y++)
      for (int x = 0; x < 8; x++) error_count += grid[z][y][x] != (z_mask >> z & y_mask >> y & x_mask >> x & 1);
  memset(grid, 0, sizeof grid);
  return error_count;
}

int main(void) {
#pragma omp target enter data map(alloc : grid)
#pragma omp target teams distribute parallel for collapse(3)
  for (int z = 0; z < 4; z++)
    for (int y = 0; y < 6; y++)
      for (int x = 0; x < 8; x++) grid[z][y][x] = 1;

#pragma omp target update from(grid[1 : 2][0 : 3 : 2][2 : 3])
  CHECK_EQ(count_errors(0x6, 0x15, 0x1c), 0);
#pragma omp target update from(grid[0 : 2 : 3][1 : 4][1 : 3 : 2])
  CHECK_EQ(count_errors(0x9, 0x1e, 0x2a), 0);
#pragma omp target update from(grid[0 : 4][0 : 6][0 : 4 : 2])
  CHECK_EQ(count_errors(0xf, 0x3f, 0x55), 0);
#pragma omp target update from(grid[1 : 2][0 : 2 : 3][0 : 8])
  CHECK_EQ(count_errors(0x6, 0x09, 0xff), 0);

  // clang passes no dimension count if the last length is not a constant.
  for (int length = 0; length <= 4; length++) {
#pragma omp target update from(grid[0 : 2 : 2][0 : 1][0 : length : 2])
    CHECK_EQ(count_errors(0x5, 0x01, 0x55 >> (8 - 2 * length)), 0);
#pragma omp target update from(grid[0 : length][0 : 2 : 4][0 : 2 * length])
    CHECK_EQ(count_errors((1 << length) - 1, 0x11, (1 << 2 * length) - 1), 0);
  }
  return check_summary();
}
