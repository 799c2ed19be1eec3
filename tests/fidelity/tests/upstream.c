// Constructs that LLVM's own runtime gets right. Each kernel's answer has a closed form.
#include <omp.h>
#include <stdio.h>

static int failures;

static void expect(const char *label, long actual, long expected) {
  if (actual != expected)
    failures++, printf("%s: actual %ld, expected %ld\n", label, actual, expected);
}

// More teams than reduction records, so that teams wait for their wave.
static void test_reductions(void) {
  enum { N = 40000 };
  long sum = 0;
  double half = 0;
  short largest = 0;
#pragma omp target teams distribute parallel for num_teams(1100) thread_limit(40) \
    reduction(+ : sum, half) reduction(max : largest)
  for (int i = 0; i < N; i++) {
    sum += i, half += 0.5;
    largest = i % 1234 > largest ? i % 1234 : largest;
  }
  expect("sum", sum, (long)N * (N - 1) / 2);
  expect("halves", half, N / 2);
  expect("maximum", largest, 1233);
}

#pragma omp declare target
__attribute__((noinline)) static void add_in_parallel(int *cells, int count, int amount) {
#pragma omp parallel for
  for (int i = 0; i < count; i++)
    cells[i] += amount;
}

// The local escapes into a region, so each calling thread takes it from the heap.
__attribute__((noinline)) static int add_with_globalized_array(int seed) {
  int cells[40];
  for (int i = 0; i < 40; i++)
    cells[i] = seed;
  add_in_parallel(cells, 40, 1);
  return cells[seed % 40];
}
#pragma omp end declare target

// The call through a pointer keeps the kernel generic.
static void test_generic_kernel(void) {
  enum { TEAMS = 5, WIDTH = 200, ROUNDS = 6 };
  int cells[TEAMS][WIDTH] = {0};
#pragma omp target teams distribute num_teams(TEAMS) map(cells)
  for (int team = 0; team < TEAMS; team++) {
    void (*volatile add)(int *, int, int) = add_in_parallel;
    for (int round = 1; round <= ROUNDS; round++)
      add(cells[team], WIDTH, round * team);
  }
  for (int i = 0; i < TEAMS * WIDTH; i++)
    expect("cell", cells[i / WIDTH][i % WIDTH], i / WIDTH * ROUNDS * (ROUNDS + 1) / 2);
}

static void test_dynamic_loops(void) {
  enum { N = 3000 };
  int visits[N] = {0};
#pragma omp target teams distribute parallel for num_teams(3) schedule(dynamic, 7) map(visits)
  for (int i = 0; i < N; i++)
    visits[i] += 1;
#pragma omp target parallel for schedule(guided) map(visits)
  for (int i = 0; i < N; i++)
    visits[i] += 10;
  for (int i = 0; i < N; i++)
    expect("visits", visits[i], 11);
}

static void test_heap(void) {
  enum { N = 512 };
  int results[N], on_host = 1;
#pragma omp target teams distribute parallel for map(from : results, on_host)
  for (int i = 0; i < N; i++) {
    results[i] = add_with_globalized_array(i);
    if (i == 0)
      on_host = omp_is_initial_device();
  }
  expect("on the host", on_host, 0);
  for (int i = 0; i < N; i++)
    expect("result", results[i], i + 1);
}

int main(void) {
  test_reductions();
  test_generic_kernel();
  test_dynamic_loops();
  test_heap();
  return failures != 0;
}
