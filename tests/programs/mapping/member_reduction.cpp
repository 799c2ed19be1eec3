/// A target construct reduces a data member that lies between other members which it uses.
// not libomptarget: it copies no item whose storage another item of the construct created
#include "../support/check.h"

struct Accumulator {
  int offset = 1;
  long total = 3, scale = 2;

  void add_indices() {
#pragma omp target teams distribute parallel for reduction(+ : total) num_teams(2)
    for (int i = 0; i < 10; i++) total += scale * i + offset;
  }
};

int main() {
  Accumulator accumulator;
  accumulator.add_indices();
  CHECK_EQ(accumulator.total, 103);
  return check_summary();
}
