// Mocks the library that a profiler injects through NVTX, and prints the ranges that it gets.
#include <stddef.h>
#include <stdio.h>

typedef void (*Function)(void);
typedef struct {
  size_t bytes;
  int (*get_module_function_table)(int module, Function ***table, unsigned *size);
} Callbacks;
enum { CALLBACKS_TABLE = 1, CORE_MODULE = 1, LAST_MODULE = 6, RANGE_PUSH = 9, RANGE_POP = 11 };

static int push_range(const char *message) { return printf("push %s\n", message); }
static int pop_range(void) { return printf("pop\n"); }

int InitializeInjectionNvtx2(const void *(*get_export_table)(unsigned)) {
  const Callbacks *callbacks = get_export_table(CALLBACKS_TABLE);
  Function **table;
  unsigned size;
  // A profiler fills in every entry of every module.
  for (int module = LAST_MODULE; module >= CORE_MODULE; module--) {
    if (!callbacks->get_module_function_table(module, &table, &size)) return 0;
    for (unsigned index = 1; index < size; index++) *table[index] = NULL;
  }
  *table[RANGE_PUSH] = (Function)push_range;
  *table[RANGE_POP] = (Function)pop_range;
  return 1;
}
