// Never run: it makes clang declare the entry points that the runtime must match.
#include <omp.h>

// These are new in LLVM 23's omp.h.
void *omp_get_dyn_gprivate_ptr(size_t offset, int access_group);
void *omp_get_dyn_gprivate_nofb_ptr(size_t offset, int access_group);
size_t omp_get_dyn_gprivate_size(int access_group);
omp_memspace_handle_t omp_get_dyn_gprivate_memspace(int access_group);

#define LOOPS(type)                                                            \
  _Pragma("omp target teams distribute parallel for reduction(+ : sum, wide)") \
  for (type i = 0; i < n; i++) sum++, wide++;                                  \
  _Pragma("omp target parallel for schedule(dynamic) ordered")                 \
  for (type i = 0; i < n; i++) {                                               \
    _Pragma("omp ordered") sum++;                                              \
  }

void loops(int n, int sum, long wide) {
  LOOPS(int) LOOPS(unsigned) LOOPS(long) LOOPS(unsigned long)
}

void constructs(int n, void **out) {
#pragma omp target
  {
    void *routines[] = {ROUTINES};
    *out = routines[n];
    int x = n;
    omp_event_handle_t event;
#pragma omp parallel reduction(task, + : x)
    {
      int mine;
#pragma omp single copyprivate(mine)
      mine = 1;
#pragma omp master
      x++;
#pragma omp masked
      x++;
#pragma omp critical
      x++;
#pragma omp critical(hinted) hint(omp_sync_hint_contended)
      x++;
#pragma omp flush
#pragma omp error at(execution) severity(warning) message("")
#pragma omp for ordered(1)
      for (int i = 0; i < n; i++) {
#pragma omp ordered doacross(sink : i - 1)
#pragma omp ordered doacross(source :)
      }
#pragma omp cancellation point parallel
#pragma omp cancel parallel
#pragma omp barrier
    }
#pragma omp taskgroup task_reduction(+ : x)
    {
#pragma omp task in_reduction(+ : x) affinity(x)
      x++;
#pragma omp task depend(in : x) detach(event)
      x++;
#pragma omp taskyield
#pragma omp task if (0) depend(in : x)
      x++;
#pragma omp taskwait
#pragma omp taskloop
      for (int i = 0; i < n; i++) x++;
#pragma omp taskloop grainsize(strict : 2)
      for (int i = 0; i < n; i++) x++;
    }
  }
}
