// Each function makes one mapping mistake, or none. The argument selects one.
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { COUNT = 256 };
static double input[COUNT], output[COUNT];

static void reduce_unwritten(void) {
  double total = 0;
#pragma omp target enter data map(alloc : input) // reduce-map
#pragma omp target teams distribute parallel for reduction(+ : total) map(to : input)
  for (int index = 0; index < COUNT; index++) total += input[index]; // reduce-read
}

// The second region gets the first one's memory from the cache, with the same contents.
static void read_reused_block(void) {
#pragma omp target teams distribute parallel for map(tofrom : output)
  for (int index = 0; index < COUNT; index++) output[index] = index;
#pragma omp target teams distribute parallel for map(from : output) // reuse-map
  for (int index = 0; index < COUNT; index++) output[index] += 1; // reuse-read
}

static void read_partly_updated(void) {
#pragma omp target data map(alloc : input) // partial-map
  {
#pragma omp target update to(input[0 : COUNT - 1])
#pragma omp target teams distribute parallel for map(from : output)
    for (int index = 0; index < COUNT; index++) output[index] = input[index] > 0; // partial-read
  }
}

static void copy_unwritten(void) {
#pragma omp target teams distribute parallel for map(alloc : input) map(from : output) // copy-map
  for (int index = 0; index < COUNT; index++) output[index] = input[index]; // copy-read
}

static void read_undefined_copy(void) {
#pragma omp target data map(alloc : input, output) // indirect-map
  {
#pragma omp target update to(input[0 : 1])
#pragma omp target teams distribute parallel for
    for (int index = 0; index < COUNT; index++) output[index] = input[index];
#pragma omp target teams distribute parallel for
    for (int index = 0; index < COUNT; index++) output[index] *= 2; // indirect-read
  }
}

static void reduce_into_unwritten(void) {
  double total = 0;
#pragma omp target teams distribute parallel for reduction(+ : total) map(from : total) // result-map
  for (int index = 0; index < COUNT; index++) total += index;
}

static void update_unwritten_block(void) {
  int *counter = omp_target_alloc(sizeof(int), 0);
#pragma omp target is_device_ptr(counter)
#pragma omp atomic
  ++*counter; // block-read
}

static void read_stale(void) {
#pragma omp target data map(to : input) // stale-copy
  for (int step = 1; step <= 3; step++) {
    input[7] = step;
#pragma omp target teams distribute parallel for map(from : output)
    for (int index = 0; index < COUNT; index++) output[index] = 2 * input[index]; // stale-read
  }
}

// The host restores the value that it had first copied to the device.
static void reset_only_on_host(void) {
  int counter = 0;
#pragma omp target data map(tofrom : counter)
  for (int step = 0; step < 2; step++) {
    counter = 0;
#pragma omp target map(tofrom : counter)
    counter += 5; // reset-read
#pragma omp target update from(counter) // reset-copy
  }
}

static void read_stale_field(void) {
  struct { double factor; int count; } settings = {1, COUNT};
#pragma omp target data map(to : settings) // field-copy
  {
    settings.factor = 2;
#pragma omp target teams distribute parallel for map(from : output)
    for (int index = 0; index < COUNT; index++) output[index] = settings.factor * input[index];
  }
}

int scale = 1;
#pragma omp declare target to(scale)

static void read_stale_global(void) {
  scale = 2;
#pragma omp target map(from : output[0 : 1])
  output[0] = scale; // global-read
}

static void lose_result(void) {
#pragma omp target data map(to : output) // lost-unmap
  for (int step = 0; step < 2; step++) {
#pragma omp target teams distribute parallel for
    for (int index = 0; index < COUNT; index++) output[index] += index; // lost-write
  }
}

static void race(void) {
#pragma omp target teams distribute parallel for map(tofrom : output) // race-map
  for (int index = 0; index < COUNT; index++) output[index / 2] = index; // race-write
}

static void overrun(void) {
  double *values = input;
#pragma omp target teams distribute parallel for map(tofrom : values[0 : COUNT - 1]) // overrun-map
  for (int index = 0; index < COUNT; index++) values[index] = index; // overrun-write
}

typedef struct {
  char tag;
  double value;
  short level;
  unsigned is_set : 1;
} Padded;

static void copy_padding(void) {
  Padded first[COUNT], second[COUNT];
#pragma omp target data map(alloc : first, second)
  {
#pragma omp target teams distribute parallel for
    for (int index = 0; index < COUNT; index++)
      first[index].tag = 1, first[index].value = index, first[index].level = 2, first[index].is_set = 1;
#pragma omp target teams distribute parallel for
    for (int index = 0; index < COUNT; index++) second[index] = first[index];
#pragma omp target teams distribute parallel for map(from : output)
    for (int index = 0; index < COUNT; index++) {
      Padded copy = second[index];
      output[index] = copy.is_set ? copy.tag + copy.value + copy.level : 0;
    }
  }
}

// Both sides of the selection may be loaded.
static void use_written_part(void) {
#pragma omp target data map(alloc : input) map(from : output)
  {
#pragma omp target update to(input[0 : COUNT / 2])
#pragma omp target teams distribute parallel for
    for (int index = 0; index < COUNT; index++) output[index] = input[index];
#pragma omp target teams distribute parallel for
    for (int index = 0; index < COUNT; index++) {
      double value = 3 * output[index];
      output[index] = index < COUNT / 2 ? value : 0;
    }
  }
}

static void change_without_stale_read(void) {
#pragma omp target data map(to : input) map(from : output)
  {
    input[0] = input[1] = input[COUNT - 1] = 5;
#pragma omp target update to(input[0 : 1])
#pragma omp target map(alloc : input)
    input[1] = 6;
#pragma omp target teams distribute parallel for
    for (int index = 0; index < COUNT - 1; index++) output[index] = input[index] + 1;
    input[2] = 7;
  }
}

static void read_after_host_unmaps(void) {
  char *page = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
#pragma omp target enter data map(to : page[0 : 4096])
  munmap(page, 4096);
#pragma omp target map(from : output[0 : 1])
  output[0] = page[9];
}

static void make_no_mistake(void) {
  copy_padding();
  use_written_part();
  change_without_stale_read();
  read_after_host_unmaps();
}

int main(int argument_count, char **arguments) {
#define RUN_IF_SELECTED(function) \
  if (!strcmp(arguments[1], #function)) return function(), 0
  RUN_IF_SELECTED(reduce_unwritten);
  RUN_IF_SELECTED(read_reused_block);
  RUN_IF_SELECTED(read_partly_updated);
  RUN_IF_SELECTED(copy_unwritten);
  RUN_IF_SELECTED(read_undefined_copy);
  RUN_IF_SELECTED(reduce_into_unwritten);
  RUN_IF_SELECTED(update_unwritten_block);
  RUN_IF_SELECTED(read_stale);
  RUN_IF_SELECTED(reset_only_on_host);
  RUN_IF_SELECTED(read_stale_field);
  RUN_IF_SELECTED(read_stale_global);
  RUN_IF_SELECTED(lose_result);
  RUN_IF_SELECTED(race);
  RUN_IF_SELECTED(overrun);
  RUN_IF_SELECTED(make_no_mistake);
  return 1;
}
