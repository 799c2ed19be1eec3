/// A global is ordinary data although its name has the prefix of clang's state for
/// lastprivate(conditional:).
#include "../support/check.h"

#pragma omp begin declare target
double pl_cond_coef = 2.5;
#pragma omp end declare target

int main(void) {
  double loaded = 0, assigned = 0;
#pragma omp target map(tofrom : loaded, assigned)
  {
    loaded = pl_cond_coef;
    assigned = 7;
  }
  CHECK(loaded == 2.5);
  CHECK(assigned == 7);
  return check_summary();
}
