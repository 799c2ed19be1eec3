/// 128-bit integers divide, and convert to and from floating point, though a GPU has no library for
/// either.
// link step: it has the code generator expand the conversions
// spmdized: 1
#include "../support/check.h"

int main(void) {
  __int128 large = (__int128)3 << 100;
#pragma omp target map(large)
  {
    double real = large;
    CHECK(real == 0x3p100 && (float)-large == -0x3p100f);
    CHECK((__int128)(real / 4) == large / make_opaque(4));
    CHECK((unsigned __int128)(float)real % make_opaque(7) == 6);
  }
  return check_summary();
}
