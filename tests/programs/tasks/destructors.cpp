/// Every private copy that a task or a region makes of a C++ object is destroyed once.
// spmdized: 2
#include "../support/check.h"

struct LifetimeCounts {
  int constructed, destroyed;
};

struct Tracked {
  LifetimeCounts *lifetime_counts;
  int value;
  Tracked(LifetimeCounts *lifetime_counts, int value)
      : lifetime_counts(lifetime_counts), value(value) {
    fetch_increment(&lifetime_counts->constructed);
  }
  Tracked(const Tracked &from) : Tracked(from.lifetime_counts, from.value) {}
  Tracked &operator=(const Tracked &) = default;
  ~Tracked() {
    value = -1;
    fetch_increment(&lifetime_counts->destroyed);
  }
};

static void create_tasks(LifetimeCounts *lifetime_counts) {
  Tracked object(lifetime_counts, 7);
#pragma omp task firstprivate(object)
  CHECK_EQ(object.value, 7);
#pragma omp task firstprivate(object) if (0)
  CHECK_EQ(object.value, 7);
#pragma omp task firstprivate(object) untied
  {
    object.value++;
#pragma omp taskyield
    CHECK_EQ(object.value, 8);
  }
#pragma omp taskloop firstprivate(object) num_tasks(3)
  for (int i = 0; i < 10; i++) CHECK_EQ(object.value, 7);
#pragma omp taskwait
}

int main() {
  LifetimeCounts lifetime_counts = {};
#pragma omp target map(lifetime_counts)
  create_tasks(&lifetime_counts);
  CHECK(lifetime_counts.constructed >= 7);
  CHECK_EQ(lifetime_counts.destroyed, lifetime_counts.constructed);

  lifetime_counts = {};
#pragma omp target map(lifetime_counts)
  {
    Tracked object(&lifetime_counts, 3);
#pragma omp parallel num_threads(45) firstprivate(object)
    {
      CHECK_EQ(object.value++, 3);
      create_tasks(&lifetime_counts);
    }
  }
  CHECK(lifetime_counts.constructed >= 1 + 45 * 8);
  CHECK_EQ(lifetime_counts.destroyed, lifetime_counts.constructed);
  return check_summary();
}
