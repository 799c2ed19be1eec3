// Runs each kind of region until the steady state, then once more between markers in the call log.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <omp.h>
#include <unistd.h>

#include "call_log.h"

extern "C" void add_allocatables();

enum { N = 2048, CHAIN_LENGTH = 5 };
static double x[N], y[N], z[N], absent[N];

static void log_region(const char *name, void (*run_region)()) {
  for (int i = 0; i < 3; i++) run_region();
  write_marker(name);
  run_region();
  write_marker("end");
}

static void use_present_arrays() {
#pragma omp target teams distribute parallel for num_teams(2) map(tofrom : x, y, z)
  for (int i = 0; i < N; i++) x[i] = y[i] + z[i] + 1;
}

static void reduce_two_variables() {
  double sum = 1, maximum = 0;
#pragma omp target teams distribute parallel for num_teams(2) reduction(+ : sum) reduction(max : maximum)
  for (int i = 0; i < N; i++) sum += x[i], maximum = maximum > i ? maximum : i;
  if (sum != N + 1 || maximum != N - 1) abort();
}

static void map_absent_array() {
  double expected = absent[N - 1] + 1;
#pragma omp target teams distribute parallel for num_teams(2) map(tofrom : absent)
  for (int i = 0; i < N; i++) absent[i]++;
  if (absent[N - 1] != expected) abort();
}

static void pass_aggregates() {
  static int call_count;
  double weights[2] = {1, double(++call_count)}, offsets[2] = {3, 4}, *values = y;
  auto store = [values](int i, double value) { values[i] = value; };
#pragma omp target teams distribute parallel for num_teams(2) firstprivate(weights, offsets)
  for (int i = 0; i < N; i++) store(i, weights[i % 2] + offsets[i % 2]);
}

static int count_logged_launches() {
  std::ifstream log(getenv("WARPOMP_SIM_CALL_LOG"));
  return std::count(std::istream_iterator<std::string>(log), {}, "cuLaunchKernel");
}

// After the first pass no kernel ends until all have been launched, so a host wait would deadlock.
static void run_chain() {
  static int *is_held = static_cast<int *>(omp_alloc(sizeof(int), llvm_omp_target_host_mem_alloc)), pass_count;
  int *flag = is_held, expected_count = count_logged_launches() + CHAIN_LENGTH;
  *flag = pass_count++ > 0;
  for (int step = 0; step < CHAIN_LENGTH; step++) {
#pragma omp target nowait depend(inout : z) is_device_ptr(flag)
    // The simulator reports a loop that changes nothing as a livelock.
    while (*static_cast<volatile int *>(flag)) *static_cast<volatile double *>(z) += 1;
  }
  while (count_logged_launches() < expected_count) usleep(1000);
  *static_cast<volatile int *>(flag) = 0;
#pragma omp taskwait
}

static void update_strided() {
  static double grid[8][16];
#pragma omp target enter data map(alloc : grid)
#pragma omp target update to(grid[0 : 4 : 2][2 : 8])
}

int main() {
#pragma omp target enter data map(to : x, y, z)
  log_region("present arrays", use_present_arrays);
  log_region("present allocatables", add_allocatables);
  log_region("reduction", reduce_two_variables);
  log_region("absent array", map_absent_array);
  log_region("aggregates", pass_aggregates);
  log_region("chain", run_chain);
  log_region("strided update", update_strided);
}
