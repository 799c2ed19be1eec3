// Kernels for the passes that run before the runtime is linked. A test names one by its function.
#include <omp.h>

#pragma omp declare target
int *escaped_address;
static int team_static;
#pragma omp allocate(team_static) allocator(omp_pteam_mem_alloc)

void unused_function(void) {}

__attribute__((noinline)) void orphaned_barrier(void) {
#pragma omp barrier
}

__attribute__((noinline, optnone)) void unoptimized_level(int *out) { *out = omp_get_level(); }

int recursive_level(int depth) { return depth ? recursive_level(depth - 1) ^ recursive_level(depth / 2) : omp_get_level(); }

__attribute__((noinline)) void recursive_frame(int depth) {
  int local = depth;
  escaped_address = &local;
  if (depth) recursive_frame(depth - 1);
}
#pragma omp end declare target

void combined_loop(int *out, int count) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < count; i++) out[i] = i;
}

void chunked_loop(int *out, int count) {
#pragma omp target teams distribute parallel for dist_schedule(static, 64) schedule(static, 4)
  for (int i = 0; i < count; i++) out[i] = i;
}

void blocked_loop(int *out, int count) {
#pragma omp target teams distribute parallel for schedule(static)
  for (int i = 0; i < count; i++) out[i] = i;
}

void team_numbers(int *out, int count) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < count; i++) out[i] = omp_get_team_num();
}

void two_sums(double *in, int count) {
  double sum = 0, squares = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum, squares)
  for (int i = 0; i < count; i++) sum += in[i], squares += in[i] * in[i];
}

struct pair {
  double first, second;
};
#pragma omp declare reduction(add : struct pair : omp_out.first += omp_in.first, omp_out.second += omp_in.second)

void struct_sum(double *in, int count) {
  struct pair sum = {0};
#pragma omp target teams distribute parallel for reduction(add : sum)
  for (int i = 0; i < count; i++) sum.first += in[i], sum.second += 1;
}

void atomic_sum(int count) {
  int sum = 0;
#pragma omp target teams distribute parallel for map(sum)
  for (int i = 0; i < count; i++) {
#pragma omp atomic
    sum += i;
  }
}

void sum_read_afterwards(int *out, int count) {
  int sum = 0;
#pragma omp target map(sum)
  {
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < count; i++) sum += i;
    *out = sum;
  }
}

static void fill_bytes(char *bytes, int index) { bytes[index] = 1; }

static void use_large_arrays(int *out) {
  char first[300000], second[300000];
  fill_bytes(first, out[0]), fill_bytes(second, out[1]);
  out[2] = first[out[3]] + second[out[4]];
}

void two_large_arrays(int *out) {
#pragma omp target parallel
  use_large_arrays(out);
}

void leading_dynamic_loop(int *out, int count) {
#pragma omp target parallel for schedule(dynamic)
  for (int i = 0; i < count; i++) out[i] = i;
}

void dynamic_loop_after_wait(volatile int *out, int count) {
#pragma omp target parallel
  {
    while (omp_get_thread_num() == 1 && !out[1]) continue;
#pragma omp for schedule(dynamic)
    for (int i = 0; i < count; i++) out[i] = i;
  }
}

void sum_with_store(double *in, int count) {
  double sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < count; i++) sum += in[i]++;
}

void sums_in_one_team(double *in, int count) {
  double sum = 0, squares = 0;
#pragma omp target parallel for reduction(+ : sum, squares) map(sum, squares)
  for (int i = 0; i < count; i++) sum += in[i], squares += in[i] * in[i];
}

void row_sums(double *in, double *out, int count) {
#pragma omp target teams distribute
  for (int row = 0; row < count; row++) {
    double sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < count; i++) sum += in[row * count + i];
    out[row] = sum;
  }
}

void sum_read_in_region(double *values, int count) {
#pragma omp target
  {
    double sum = 0;
#pragma omp parallel
    {
#pragma omp for reduction(+ : sum)
      for (int i = 0; i < count; i++) sum += values[i];
#pragma omp for
      for (int i = 0; i < count; i++) values[i] /= sum;
    }
  }
}

void histogram(int *keys, int count) {
  int bins[100] = {0};
#pragma omp target teams distribute parallel for reduction(+ : bins)
  for (int i = 0; i < count; i++) bins[keys[i]]++;
}

void histogram_with_ranks(int *keys, int count) {
  int bins[100] = {0};
#pragma omp target teams distribute parallel for reduction(+ : bins)
  for (int i = 0; i < count; i++) keys[i] = bins[keys[i]]++;
}

void char_array_sum(void) {
  char sums[3] = {0};
#pragma omp target parallel reduction(+ : sums)
  sums[2]++;
}

void float_array_sum(void) {
  float sums[3] = {0};
#pragma omp target teams reduction(+ : sums)
  sums[2]++;
}

void conditional_lastprivate(int *in) {
  int last = 0;
#pragma omp target parallel map(last)
#pragma omp for lastprivate(conditional : last)
  for (int i = 0; i < 100; i++)
    if (in[i]) last = i;
}

void inclusive_scan(int *out) {
  int sum = 0;
#pragma omp target map(sum)
#pragma omp parallel for reduction(inscan, + : sum)
  for (int i = 0; i < 100; i++) {
    sum += i;
#pragma omp scan inclusive(sum)
    out[i] = sum;
  }
}

void untied_task(int *out) {
#pragma omp target
#pragma omp task untied
  {
    out[0] = 1;
#pragma omp taskyield
    out[1] = 2;
  }
}

void small_task(int *out) {
#pragma omp target parallel
#pragma omp task
  out[0] = 1;
}

void large_task(int *out) {
#pragma omp target parallel
  {
    int values[512];
#pragma omp task firstprivate(values)
    out[0] = values[out[1]];
  }
}

void region_barrier(void) {
#pragma omp target parallel
  {
#pragma omp barrier
  }
}

void two_barrier_call_sites(void) {
#pragma omp target parallel
  {
    orphaned_barrier();
    orphaned_barrier();
  }
}

void read_scalar(double *out) {
#pragma omp target
  {
    double scale = out[0];
#pragma omp parallel
    out[omp_get_thread_num() + 1] = scale;
  }
}

void written_scalar(double *out) {
#pragma omp target
  {
    double result = 0;
#pragma omp parallel
#pragma omp masked
    result = 1;
    out[0] = result;
  }
}

void large_written_array(int *out) {
#pragma omp target
  {
    int values[16384];
    escaped_address = values;
#pragma omp parallel
    values[omp_get_thread_num()] = 1;
    out[0] = values[1];
  }
}

void block_sized_array(int *out) {
#pragma omp target
  {
    int values[12288];
#pragma omp parallel
    values[omp_get_thread_num()] = 1;
    out[0] = values[1];
  }
}

void recursive_variable(void) {
#pragma omp target
  recursive_frame(3);
}

void main_thread_only(int *out) {
#pragma omp target
  {
    omp_set_num_threads(7);
    out[0] = 1;
#pragma omp parallel
    out[1] = 2;
  }
}

void shared_team_array(int *out) {
  int values[4];
#pragma omp target teams private(values)
#pragma omp parallel
  {
    values[omp_get_thread_num() % 4] = 1;
#pragma omp barrier
    out[0] = values[0];
  }
}

void repeated_store(int *out, int count) {
#pragma omp target
  {
    out[0] = 1;
    if (count) team_static = count;
    out[0] = 2;
  }
}

void ordered_atomic(int *out) {
#pragma omp target parallel
#pragma omp atomic seq_cst
  out[0]++;
}

void relaxed_atomic(int *out) {
#pragma omp target parallel
#pragma omp atomic relaxed
  out[0]++;
}

void unoptimized_callee(int *out) {
#pragma omp target
  unoptimized_level(out);
}

void recursive_callee(int *out) {
#pragma omp target
  out[0] = recursive_level(out[1]);
}
