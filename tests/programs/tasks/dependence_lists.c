/// Dependences whose number is known only at run time defer tasks, however often they are created.
// link step: LLVM 19 cannot compile their lists
// spmdized: 1
#include "../support/check.h"

static void test_dependence_list(int length) {
  int cells[8] = {0}, order = 0;
  omp_event_handle_t event;
  omp_depend_t on_first;
#pragma omp depobj(on_first) depend(inout : cells[0])
#pragma omp task detach(event) depend(out : cells[length - 1])
  ;
#pragma omp task depend(iterator(k = 0 : length), inout : cells[k]) shared(order)
  order = order * 10 + 1;
#pragma omp task depend(depobj : on_first) shared(order)
  order = order * 10 + 2;
  CHECK_EQ(order, 0);
  omp_fulfill_event(event);
#pragma omp taskwait
  CHECK_EQ(order, 12);
#pragma omp depobj(on_first) destroy
}

int main(void) {
#pragma omp target parallel num_threads(3)
  for (int round = 0; round < 200; round++) test_dependence_list(1 + make_opaque(round % 8));
  return check_summary();
}
