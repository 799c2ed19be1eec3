/// 40 KiB of dynamic shared memory is available, whatever static shared memory the runtime adds.
// not libomptarget: it raises the kernel's limit without regard to static shared memory
#include "../support/check.h"

#pragma omp begin declare target
static void increment(int *value) { ++*value; }
static void decrement(int *value) { --*value; }

/// The indirect call makes `value` escape, so the kernel has a data-sharing stack.
__attribute__((noinline)) static int get_updated_zero(int selector) {
  void (*volatile update)(int *) = selector < 5 ? increment : decrement;
  int value = 0;
  update(&value);
  return value;
}
#pragma omp end declare target

int main(int argc, char **argv) {
  int total = 0;
#pragma omp target teams num_teams(1) thread_limit(64) ompx_dyn_cgroup_mem(40960) map(tofrom : total)
#pragma omp parallel num_threads(64)
  {
    int *scratch = llvm_omp_target_dynamic_shared_alloc();
    scratch[10000 + omp_get_thread_num()] = get_updated_zero(argc);
#pragma omp atomic
    total += scratch[10000 + omp_get_thread_num()];
  }
  CHECK_EQ(total, 64);
  return check_summary();
}
