/// A scan constructs, assigns and destroys each C++ object that it needs exactly once.
// link step: clang leaves out the initial value, and gives each thread a buffer of its own
// flags: -gline-tables-only
#include "../support/check.h"

#pragma omp begin declare target
int live_count;

/// Owns memory, and is assigned through a temporary.
struct Total {
  long *value;
  Total(const long &initial = 0) : value(new long(initial)) { fetch_increment(&live_count); }
  Total(const Total &other) : Total(*other.value) {}
  ~Total() {
    delete value;
    __atomic_fetch_sub(&live_count, 1, __ATOMIC_RELAXED);
  }
  Total &operator=(Total other) {
    *value = *other.value;
    return *this;
  }
};
#pragma omp end declare target
#pragma omp declare reduction(+ : Total : *omp_out.value += *omp_in.value) initializer(omp_priv(0))

static void test_objects(int end) {
#pragma omp target
  {
    Total total(100);
#pragma omp parallel num_threads(37)
#pragma omp for reduction(inscan, + : total)
    for (int i = 0; i < end; i++) {
      CHECK_EQ(*total.value, 100 + 2 * i);
#pragma omp scan exclusive(total)
      *total.value += 2;
    }
#pragma omp parallel for reduction(inscan, + : total)
    for (int i = 0; i < end; i++) {
      *total.value += 1;
#pragma omp scan inclusive(total)
      CHECK_EQ(*total.value, 101 + 2 * end + i);
    }
    CHECK_EQ(*total.value, 100 + 3 * end);
  }
#pragma omp target
  CHECK_EQ(live_count, 0);
}

int main() {
  test_objects(0);
  test_objects(50);
  return check_summary();
}
