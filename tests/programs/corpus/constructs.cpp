/// Every construct that makes clang call the device runtime. This is linked, never run.
// flags: -fopenmp-version=52 -Wno-deprecated
#include <assert.h>
#include <omp.h>
#include <stdio.h>
#pragma omp requires dynamic_allocators

#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define LOOP(...) PRAGMA(omp __VA_ARGS__) for (Index i = 0; i < n; i++)

struct Shape {
  virtual int sides() const = 0;
  virtual ~Shape() {}
};
struct Square : Shape {
  int sides() const override { return 4; }
};

template <class Index> static void loops(Index n, int *a) {
  LOOP(for) a[i]++;
  LOOP(for schedule(dynamic)) a[i]++;
  LOOP(for ordered) {
#pragma omp ordered
    a[0]++;
  }
  LOOP(for ordered(1)) {
#pragma omp ordered doacross(sink : i - 1)
    a[i]++;
#pragma omp ordered doacross(source : omp_cur_iteration)
  }
  LOOP(loop bind(parallel)) a[i]++;
  LOOP(taskloop) a[i]++;
}

template <class Index> static void kernels(Index n, int *a) {
  int sum = 0;
  LOOP(target teams distribute parallel for reduction(+ : sum)) sum += a[i];
  LOOP(target teams distribute) loops(n, a);
}

static void synchronization(int *a) {
  int x = 0;
#pragma omp barrier
#pragma omp flush
#pragma omp flush acq_rel
#pragma omp master
  x++;
#pragma omp masked filter(1)
  x++;
#pragma omp single copyprivate(x)
  x++;
#pragma omp critical
  x++;
#pragma omp critical(named) hint(omp_sync_hint_contended)
  x++;
#pragma omp atomic seq_cst
  a[0]++;
#pragma omp error at(execution) severity(warning) message("linked")
#pragma omp parallel proc_bind(spread) num_threads(x) if (x)
  {
#pragma omp cancel parallel
#pragma omp cancellation point parallel
#pragma omp barrier
#pragma omp sections lastprivate(conditional : x)
    { x = 1; }
  }
}

static void tasks(int *a, int n) {
  typedef int Index;
  int x = 0;
  omp_event_handle_t event{};
#pragma omp task detach(event) affinity(a[0 : n]) priority(1) untied
  x++;
#pragma omp task if (n) depend(in : x) depend(inout : omp_all_memory)
  x++;
#pragma omp taskwait
#pragma omp taskwait depend(in : x) nowait
#pragma omp taskyield
#pragma omp taskgroup task_reduction(+ : x)
#pragma omp task in_reduction(+ : x)
  x++;
#pragma omp parallel reduction(task, + : x)
  x++;
  LOOP(parallel for reduction(task, + : x)) x++;
  LOOP(parallel masked taskloop simd reduction(+ : x)) x++;
  omp_depend_t dependence;
#pragma omp depobj(dependence) depend(inout : x)
#pragma omp task depend(depobj : dependence)
  x++;
#pragma omp depobj(dependence) update(in)
#pragma omp task depend(iterator(k = 0 : n), in : a[k])
  x++;
#if __clang_major__ > 19
  LOOP(taskloop grainsize(strict : 2)) a[i]++;
#endif
}

static void memory_and_library(int n) {
  int scratch[4];
#pragma omp allocate(scratch) allocator(omp_high_bw_mem_alloc) align(64)
#pragma omp parallel private(n) allocate(omp_default_mem_alloc : n)
  scratch[0] = n = 1;
  Shape *shape = new Square;
  assert(shape->sides() == 4);
  printf("%d\n", scratch[0]);
  delete shape;
}

int main(int n, char **) {
  int *a = nullptr;
  kernels<int>(n, a), kernels<unsigned>(n, a), kernels<long>(n, a), kernels<unsigned long>(n, a);
#pragma omp target
  synchronization(a), tasks(a, n), memory_and_library(n);
}
