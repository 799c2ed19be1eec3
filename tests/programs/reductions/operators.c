/// Each operator and each width reduces to the sequential result, in each kernel mode.
// flags: -latomic
// spmdized: 2
#include <complex.h>

#include "../support/check.h"

#define INTEGER_LIST(each)                                                                           \
  each(signed char, tiny, +, 3, tiny + 1) each(short, small, min, 30000, get_min(small, 900 - i))    \
  each(int, top, max, -5000, top > i - 4000 ? top : i - 4000)                                        \
  each(unsigned long, product, *, 3, product * (2 * i + 1))                                          \
  each(unsigned char, all, &&, 1, all && i >= 0) each(_Bool, any, ||, 0, any || i == trip_count - 1) \
  each(unsigned, cleared, &, ~0u, cleared & ~(1u << i % 29))                                         \
  each(unsigned short, set, |, 0x8000, set | 1 << i % 13)                                            \
  each(long, parity, ^, 1, parity ^ (long)i << 31)

#define REAL_LIST(each)                                                               \
  each(float, half, +, 0.5f, half + 0.25f) each(double, scale, *, 3, scale * (i % 97 ? 1 : -2)) \
  each(float, low, min, 1e9f, low < 700 - i ? low : 700 - i)                          \
  each(double, high, max, -1e9, high > -1.5 - i ? high : -1.5 - i)                    \
  each(double complex, wave, +, I, wave + i - 2.0 * I)                                \
  each(__int128, huge, +, 1, huge + ((__int128)i << 60))

#define DECLARE(type, name, op, start, update) type name = start, serial_##name = start;
#define CLAUSE(type, name, op, start, update) reduction(op : name)
#define UPDATE(type, name, op, start, update) name = update;
#define SERIAL(type, name, op, start, update) \
  { type name = start; for (int i = 0; i < trip_count; i++) name = update; serial_##name = name; }
#define COMPARE(type, name, op, start, update)           \
  if (name != serial_##name) error_count++, puts(#name); \
  name = start;
#define DIRECTIVE(...) PRAGMA(omp __VA_ARGS__)

#define EACH_MODE(list, expect)                                                                    \
  list(DECLARE) list(SERIAL)                                                                       \
  int error_count = 0;                                                                             \
  DIRECTIVE(target teams distribute parallel for num_teams(teams) thread_limit(size) list(CLAUSE)) \
  for (int i = 0; i < trip_count; i++) { list(UPDATE) }                                            \
  list(COMPARE)                                                                                    \
  DIRECTIVE(target teams distribute num_teams(teams) list(CLAUSE))                                 \
  for (int first = 0; first < trip_count; first += 50) {                                           \
    expect;                                                                                        \
    DIRECTIVE(parallel for num_threads(size) list(CLAUSE))                                         \
    for (int i = first; i < get_min(first + 50, trip_count); i++) { list(UPDATE) }                 \
  }                                                                                                \
  list(COMPARE)                                                                                    \
  CHECK_EQ(error_count, 0)

static void test_integers(int trip_count, int teams, int size) { EACH_MODE(INTEGER_LIST, prevent_spmdization()); }

static void test_reals(int trip_count, int teams, int size) { EACH_MODE(REAL_LIST, (void)0); }

int main(void) {
  const int shapes[][3] = {{0, 3, 32},    {1, 1, 1},    {1, 40, 64},   {100, 1, 45},
                           {100, 2, 7},   {333, 5, 33}, {333, 33, 96}, {600, 70, 2}};
  for (int k = 0; k < LENGTH(shapes); k++) {
    test_integers(shapes[k][0], shapes[k][1], shapes[k][2]);
    test_reals(shapes[k][0], shapes[k][1], shapes[k][2]);
  }
  return check_summary();
}
