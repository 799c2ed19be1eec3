// Performs the operations on standard input, one `NAME DEVICE START LENGTH` a line, on a section of
// one array. After each it prints the array on the host and on every device.
#include <omp.h>
#include <stdio.h>
#include <string.h>

enum { CELL_COUNT = 12, DEVICE_COUNT = 2 };
static unsigned cells[CELL_COUNT];
/// The step that created the mapping of each cell, or 0.
static int creators[DEVICE_COUNT][CELL_COUNT];

#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define DIRECTIVE(operation, ...) \
  if (!strcmp(name, operation)) { PRAGMA(omp target __VA_ARGS__ device(device)) }
#define KERNEL(operation, ...)                                          \
  if (!strcmp(name, operation)) {                                       \
    PRAGMA(omp target device(device) __VA_ARGS__)                       \
    for (int i = 0; i < length; i++) section[i] = 3 * section[i] + step; \
  }

static void perform_operation(const char *name, int device, unsigned *section, int length, int step) {
  DIRECTIVE("enter_to", enter data map(to : section[:length]))
  DIRECTIVE("enter_always", enter data map(always, to : section[:length]))
  DIRECTIVE("enter_alloc", enter data map(alloc : section[:length]))
  DIRECTIVE("enter_nowait", enter data map(to : section[:length]) nowait)
  DIRECTIVE("exit_from", exit data map(from : section[:length]))
  DIRECTIVE("exit_always", exit data map(always, from : section[:length]))
  DIRECTIVE("exit_release", exit data map(release : section[:length]))
  DIRECTIVE("exit_delete", exit data map(delete : section[:length]))
  DIRECTIVE("exit_nowait", exit data map(from : section[:length]) nowait)
  DIRECTIVE("update_to", update to(section[:length]))
  DIRECTIVE("update_from", update from(section[:length]))
  KERNEL("kernel_to", map(to : section[:length]))
  KERNEL("kernel_tofrom", map(tofrom : section[:length]))
  KERNEL("kernel_always", map(always, tofrom : section[:length]))
  KERNEL("kernel_nowait", map(tofrom : section[:length]) nowait)
  if (!strcmp(name, "host_write"))
    for (int i = 0; i < length; i++) section[i] = 100 * step + i;
  if (!strcmp(name, "held_delete")) {
#pragma omp target data device(device) map(ompx_hold, tofrom : section[:length])
    {
      perform_operation("exit_delete", device, section, length, step);
      perform_operation("kernel_to", device, section, length, step);
    }
  }
  if (!strcmp(name, "reduction")) {
#pragma omp target teams distribute parallel for device(device) num_teams(2) reduction(+ : section[:1])
    for (int i = 0; i < length; i++) section[0] += step;
  }
  if (!strcmp(name, "attachment")) {
    struct { unsigned *cells, total; } view = {section, 0};
#pragma omp target device(device) map(tofrom : view, view.cells[:length])
    for (int i = 0; i < length; i++) view.total += view.cells[i]++;
    printf("total %u, restored %d\n", view.total, view.cells == section);
  }
#pragma omp taskwait
}

int main(void) {
  int host = omp_get_initial_device(), device, start, length;
  char name[32];
  for (int step = 1; scanf("%31s %d %d %d", name, &device, &start, &length) == 4; step++) {
    // A section that partly overlaps a mapping is an error, so it is shortened.
    int *creator = creators[device], valid_length = 1;
    while (valid_length < length && start + valid_length < CELL_COUNT &&
           creator[start + valid_length] == creator[start])
      valid_length++;
    printf("%s %d %d %d\n", name, device, start, valid_length);
    perform_operation(name, device, cells + start, valid_length, step);

    for (int i = 0; i < CELL_COUNT; i++) {
      printf("%u", cells[i]);
      for (int reader = 0; reader < DEVICE_COUNT; reader++) {
        unsigned value = step, *address = omp_get_mapped_ptr(cells + i, reader);
        if (address && !creators[reader][i] && !strcmp(name, "enter_alloc"))
          omp_target_memcpy(address, &value, sizeof value, 0, 0, reader, host);
        if (!address || !creators[reader][i]) creators[reader][i] = address ? step : 0;
        if (address) omp_target_memcpy(&value, address, sizeof value, 0, 0, host, reader);
        printf(address ? "/%u" : "/-", value);
      }
      putchar(i + 1 < CELL_COUNT ? ' ' : '\n');
    }
  }
  return 0;
}
