/// The runtime frees its memory: 100 launches of 3,200 teams would need 1.3 GB otherwise, and
/// the program can still allocate most of the 8 MiB heap afterwards.
// spmdized: 1
#include <stdlib.h>

#include "../support/check.h"

__attribute__((noinline)) static int use_large_local(int tag) {
  int local[1024];
  *(volatile int *)make_opaque((long)&local[1023]) = tag;
  return local[1023];
}

static int measure_free_kibibytes(void) {
  int found = 0;
#pragma omp target map(found)
  {
    void **held = NULL;
    for (void **block; found < 16384 && (block = malloc(64 * 1024)); held = block)
      *block = held, found += 64;
    for (void **next; held; held = next) next = *held, free(held);
  }
  return found;
}

static void launch(int tag) {
#pragma omp target teams distribute num_teams(3200) thread_limit(1)
  for (int team = 0; team < 3200; team++) CHECK_EQ(use_large_local(team + tag), team + tag);
}

int main(void) {
  for (int tag = 0; tag < 100; tag++) launch(tag);
  CHECK(measure_free_kibibytes() >= 4096);
  return check_summary();
}
