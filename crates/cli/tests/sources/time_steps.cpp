// Loops of regions in templates, methods and lambdas, each between markers in the call log.
#include <cassert>
#include <chrono>
#include <cmath>
#include <stdexcept>
#include <vector>

#include "call_log.h"

constexpr int N = 64, STEP_COUNT = 10;

template <class Body> void for_each_index(int count, Body body) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < count; i++) body(i);
}

struct Field {
  double *values;
  int count;
  void add(double increment) {
    assert(count > 0);
#pragma omp target teams distribute parallel for
    for (int i = 0; i < count; i++) values[i] += increment;
  }
};

static void add_or_throw(Field &field, int step) {
  field.add(1);
  if (step == STEP_COUNT - 1) throw std::range_error("the last step");
}

int main() {
  std::vector<double> storage(N), increments(STEP_COUNT, 2);
  double *values = storage.data();
  Field field{values, N};
#pragma omp target data map(values[0 : N]) map(to : field, field.values[0 : N])
  {
    write_marker("method");
    auto start = std::chrono::steady_clock::now();
    for (size_t step = 0; step < increments.size(); step++) field.add(std::pow(increments[step], 2));
    assert(std::chrono::steady_clock::now() >= start);
    write_marker("end");

    double *device_values = nullptr;
#pragma omp target data use_device_ptr(values)
    device_values = values;
    write_marker("lambda");
    for (int step = 0; step < STEP_COUNT; step++) for_each_index(N, [=](int i) { device_values[i] += step; });
    write_marker("end");

    write_marker("exception");
    try {
      for (int step = 0;; step++) add_or_throw(field, step);
    } catch (const std::range_error &) {
      write_marker("end");
    }
  }
  assert(storage[0] == 4 * STEP_COUNT + 45 + STEP_COUNT && storage[N - 1] == storage[0]);
}
