/// C++ on the device: containers, static objects, over-aligned types and complex arithmetic.
// fails range: std::out_of_range was thrown
// flags: -fno-threadsafe-statics
// spmdized: 1
#include <algorithm>
#include <string_view>
#include <vector>

#include "../support/check.h"

#pragma omp begin declare target
struct Shape {
  virtual ~Shape() {}
  virtual int sides() const = 0;
};
struct Polygon : Shape {
  int corners;
  explicit Polygon(int corners) : corners(corners) {}
  int sides() const override { return corners; }
};
Polygon triangle(3);
#pragma omp end declare target

struct alignas(128) Wide {
  int value;
};

static void test_objects(int thread_num) {
  Shape *shape = new Polygon(thread_num);
  CHECK_EQ(shape->sides() + triangle.sides(), thread_num + 3);
  delete shape;
  Wide *one = new Wide{thread_num}, *many = new Wide[3];
  many[2] = *one;
  CHECK_EQ((make_opaque((long)one) | make_opaque((long)many)) % 128, 0);
  CHECK_EQ(many[2].value, thread_num);
  delete one;
  delete[] many;
}

static int get_first_caller(int thread_num) {
  static Polygon once(thread_num);
  return once.sides();
}

static void test_containers(int thread_num, int index) {
  std::vector<int> values;
  for (int i = 0; i < 9; i++) values.push_back(thread_num - i);
  std::sort(values.begin(), values.end());
  CHECK_EQ(values.at(index), thread_num - 7);
  std::string_view word(thread_num % 2 ? "odd one" : "even one");
  CHECK_EQ(word.find(' '), thread_num % 2 ? 3 : 4);
  CHECK(word.substr(word.size() - 3) == "one");
}

template <typename Complex> static void test_complex_numbers(int thread_num) {
  Complex z, w, zero = make_opaque(0);
  __real__ z = thread_num + 1, __imag__ z = 2, __real__ w = 4, __imag__ w = -make_opaque(2);
  Complex product = z * w, infinite = z / zero * w;
  CHECK(__real__ product == 4 * thread_num + 8 && __imag__ product == 6 - 2 * thread_num);
  CHECK(product / w == z);
  CHECK(__builtin_isinf(__real__ infinite) || __builtin_isinf(__imag__ infinite));
}

int main(int argc, char **) {
  int index = argc > 1 ? 9 : 1;
#pragma omp target parallel num_threads(33)
  {
    int thread_num = omp_get_thread_num();
    test_objects(thread_num);
    test_containers(thread_num, index);
    test_complex_numbers<_Complex double>(thread_num);
    test_complex_numbers<_Complex float>(thread_num);
  }
#pragma omp target
  CHECK_EQ(get_first_caller(5) + get_first_caller(6), 10);
  return check_summary();
}
