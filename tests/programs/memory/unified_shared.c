/// Under `requires unified_shared_memory` kernels work on the host's heap, stack and statics in
/// place.
// spmdized: 3
#include <stdlib.h>

#pragma omp requires unified_shared_memory

#include "../support/check.h"

enum { N = 1000 };

static int in_static[N];
static const int read_only[] = {2, 3, 5, 7};

int declared = 40;
#pragma omp declare target to(declared)

struct node {
  struct node *next;
  char letter;
};

/// The pointer is not mapped, so a copy would be incorrect.
static void test_squares_in_place(int *values) {
  for (int i = 0; i < N; i++) values[i] = i;
#pragma omp target teams distribute parallel for num_teams(3) firstprivate(values)
  for (int i = 0; i < N; i++) values[i] *= values[i];
  for (int i = 0; i < N; i++) CHECK_EQ(values[i], i * i);
}

static void test_pointers_lead_to_host_memory(void) {
  struct node *last = malloc(sizeof *last), middle = {last, 'b'};
  static struct node head;
  *last = (struct node){NULL, 'c'};
  head = (struct node){&middle, 'a'};
  const int *primes = read_only;
  const char *text = "host text";
#pragma omp target
  {
    for (struct node *node = &head; node; node = node->next) node->letter += 'A' - 'a';
    declared += primes[3] + (text[5] == 't');
  }
  CHECK(head.letter == 'A' && middle.letter == 'B' && last->letter == 'C');
  CHECK_EQ(declared, 48);
  free(last);
}

static void test_atomics_and_a_reduction(void) {
  long sum = 5, *bins = calloc(4, sizeof *bins);
  // One of the odd bytes is the last of its block.
  unsigned char *odd = calloc(3, 1);
#pragma omp target teams distribute parallel for num_teams(5) reduction(+ : sum)
  for (int i = 0; i < N; i++) {
    sum += i;
#pragma omp atomic
    bins[i % 4] += i;
#pragma omp atomic
    odd[i % 3]++;
  }
  CHECK_EQ(sum, 5 + N * (N - 1) / 2);
  for (int bin = 0; bin < 4; bin++) CHECK_EQ(bins[bin], 124500 + 250 * bin);
  CHECK(odd[0] == 334 % 256 && odd[1] == 333 % 256 && odd[2] == 333 % 256);
  free(bins), free(odd);
}

static void test_host_pointers_serve_as_device_pointers(void) {
  int device = omp_get_default_device(), host = omp_get_initial_device();
  int from[2] = {11, 13}, between[2] = {0}, back[2] = {0};
  int *on_device = omp_target_alloc(sizeof from, device), *shared = between;
  CHECK_EQ(omp_target_memcpy(shared, from, sizeof from, 0, 0, device, host), 0);
#pragma omp target is_device_ptr(on_device, shared)
  for (int i = 0; i < 2; i++) on_device[i] = shared[i] + 1;
  CHECK_EQ(omp_target_memcpy(back, on_device, sizeof back, 0, 0, host, device), 0);
  CHECK(back[0] == 12 && back[1] == 14);
  omp_target_free(on_device, device);
}

int main(void) {
  // The large block is a mapping of its own, which the host makes after the first launch.
  int on_stack[N], *small = malloc(N * sizeof(int));
  test_squares_in_place(small);
  test_squares_in_place(on_stack);
  test_squares_in_place(in_static);
  int *large = malloc(64 << 20);
  test_squares_in_place(large + (8 << 20));
  free(small), free(large);

  test_pointers_lead_to_host_memory();
  test_atomics_and_a_reduction();
  test_host_pointers_serve_as_device_pointers();
  return check_summary();
}
