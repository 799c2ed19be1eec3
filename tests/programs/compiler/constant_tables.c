/// The optimizer replaces a local array that is never written by its initializer, after it has
/// marked the loads as local ones.
// spmdized: 1
#include "../support/check.h"

int main(int argc, char **argv) {
  int first = argc - 1;
#pragma omp target parallel num_threads(8)
  {
    const int squares[] = {0, 1, 4, 9, 16, 25, 36, 49};
    int thread_num = omp_get_thread_num();
    CHECK_EQ(squares[thread_num], thread_num * thread_num);
  }
  // Here the stores are removed only once the loop is optimized.
#pragma omp target teams distribute num_teams(2)
  for (int team = 0; team < 2; team++) {
    long left[2] = {3, 3};
    int ran = 0;
    while (left[first] > 0) {
      left[first]--;
#pragma omp parallel num_threads(5)
      fetch_increment(&ran);
    }
    CHECK_EQ(ran, 15);
  }
  return check_summary();
}
