/// std::minmax of a three-element list, which stores through a selected pointer, gives the least
/// and the greatest element.
#include <algorithm>

#include "../support/check.h"

int main() {
  int left[4] = {1, 9, 60, 70}, right[4] = {5, 3, 2, 80}, ranges[4];
#pragma omp target teams distribute parallel for map(from : ranges)
  for (int i = 0; i < 4; i++) {
    auto bounds = std::minmax({left[i], right[i], 50});
    ranges[i] = bounds.second - bounds.first;
  }
  const int expected[4] = {49, 47, 58, 30};
  for (int i = 0; i < 4; i++) CHECK_EQ(ranges[i], expected[i]);
  return check_summary();
}
