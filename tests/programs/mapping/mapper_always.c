/// The `always` modifier applies to the list items of a mapper too.
// not libomptarget: it drops the modifier
#include "../support/check.h"

struct vector {
  int length, *data;
};
#pragma omp declare mapper(struct vector v) map(v, v.data[0 : v.length])

int main(void) {
  int data[2] = {1, 1};
  struct vector vector = {2, data};
#pragma omp target data map(to : vector)
  {
    data[1] = 10;
#pragma omp target map(always, tofrom : vector)
    vector.data[1] += 2;
    CHECK_EQ(data[1], 12);
  }
  CHECK(vector.data == data);
  return check_summary();
}
