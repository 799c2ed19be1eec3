/// The real distributions of <random> give the host's values, for each range of a standard engine.
// link step: it replaces the `long double` arithmetic of generate_canonical
#include <cmath>
#include <random>

#include "../support/check.h"

enum { COUNT = 8 };

/// The second sample shows whether the first took as many draws as on the host.
template <class Engine, class Distribution> static double draw_sample(int seed) {
  Engine engine(seed + 1);
  Distribution distribution;
  distribution(engine);
  return distribution(engine);
}

template <class Engine> static void test_engine() {
  using Uniform = std::uniform_real_distribution<double>;
  using UniformFloat = std::uniform_real_distribution<float>;
  double samples[COUNT][2];
#pragma omp target teams distribute parallel for map(from : samples)
  for (int i = 0; i < COUNT; i++) {
    samples[i][0] = draw_sample<Engine, Uniform>(i);
    samples[i][1] = draw_sample<Engine, UniformFloat>(i);
  }
  for (int i = 0; i < COUNT; i++) {
    CHECK((std::abs(samples[i][0] - draw_sample<Engine, Uniform>(i)) < 1e-15));
    CHECK((std::abs(samples[i][1] - draw_sample<Engine, UniformFloat>(i)) < 1e-6));
  }
}

int main() {
  test_engine<std::minstd_rand>();
  test_engine<std::mt19937>();
  test_engine<std::mt19937_64>();
  test_engine<std::ranlux24_base>();
  test_engine<std::ranlux48_base>();
  return check_summary();
}
