/// C++ classes, templates, references and members reduce as scalars do.
// spmdized: 1
#include <algorithm>
#include <complex>

#include "../support/check.h"

template <class T> struct Range {
  T low = 1000, high = -1000;
  Range &operator+=(const Range &other) {
    low = std::min(low, other.low), high = std::max(high, other.high);
    return *this;
  }
};

template <class T> static void get_range(int teams, int size) {
#pragma omp declare reduction(span : Range<T> : omp_out += omp_in)
  Range<T> range;
#pragma omp target teams distribute parallel for num_teams(teams) thread_limit(size) reduction(span : range)
  for (int i = 0; i < 300; i++) range += Range<T>{T(200 + i), T(-i - 7)};
  CHECK_EQ(range.low, 200);
  CHECK_EQ(range.high, -7);
}

using Complex = std::complex<double>;
#pragma omp declare reduction(+ : Complex : omp_out += omp_in)

static void test_through_reference(Complex &sum, int teams, int size) {
#pragma omp target teams distribute parallel for num_teams(teams) thread_limit(size) reduction(+ : sum)
  for (int i = 0; i < 300; i++) sum += Complex(i, 1) * Complex(0, 2);
}

struct Mesh {
  float weights[300];
  float mass() {
    float total = 0;
#pragma omp target teams loop reduction(+ : total) map(to : weights)
    for (int i = 0; i < 300; i++) total += weights[i];
    return total;
  }
};

int main() {
  const int shapes[][2] = {{1, 1}, {3, 45}, {40, 7}};
  for (auto shape : shapes) {
    get_range<short>(shape[0], shape[1]);
    get_range<double>(shape[0], shape[1]);
    Complex sum(1, 1);
    test_through_reference(sum, shape[0], shape[1]);
    CHECK(sum == Complex(1 - 600, 1 + 300 * 299));
  }
  Mesh mesh;
  std::fill_n(mesh.weights, 300, 0.5f);
  CHECK(mesh.mass() == 150);
  return check_summary();
}
