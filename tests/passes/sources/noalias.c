// Kernels that read `input` and write `output`. Only the first two may assume that nothing else writes `input`.

#define FOR_EACH _Pragma("omp target teams num_teams(4)") _Pragma("omp parallel") for (int i = 0; i < count; i++)

void plain_copy(int *output, int *input, int count) { FOR_EACH output[i] = input[i]; }

// The teams synchronize, but only with each other.
void sum_across_teams(int *output, int *input, int count) {
  int sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < count; i++) sum += input[i];
  *output = sum;
}

void copy_after_acquire(int *output, int *input, int *flag, int count) {
  FOR_EACH {
    while (!__atomic_load_n(flag, __ATOMIC_ACQUIRE)) {}
    output[i] = input[i];
  }
}

void copy_after_volatile_load(int *output, int *input, volatile int *flag, int count) {
  FOR_EACH {
    while (!*flag) {}
    output[i] = input[i];
  }
}

void copy_through_table(int **outputs, int *input, int count) { FOR_EACH *outputs[i] = input[i]; }

#pragma omp begin declare target
__attribute__((noinline)) static void store_through(int **output, int value) { **output = value; }
#pragma omp end declare target

void copy_in_callee(int **outputs, int *input, int count) { FOR_EACH store_through(outputs, input[i]); }
