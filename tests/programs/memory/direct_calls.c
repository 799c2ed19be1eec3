/// Entry points that no supported compiler emits for a GPU work when a program calls them.
// spmdized: 1
#include "../support/check.h"

#pragma omp begin declare target
void *__kmpc_init_allocator(int, void *space, int count, omp_alloctrait_t *);
void __kmpc_destroy_allocator(int, void *allocator);
void *__kmpc_alloc(int, size_t bytes, void *allocator);
void *__kmpc_aligned_alloc(int, size_t alignment, size_t bytes, void *allocator);
void __kmpc_free(int, void *block, void *allocator);
void __kmpc_get_team_static_memory(short spmd, void *buffer, size_t bytes, short shared, void **);
void __kmpc_restore_team_static_memory(short spmd, short shared);
void __kmpc_parallel_spmd(void *location, int threads, void *body, void **slots, size_t count);

#ifdef __NVPTX__
#define ON_DEVICE(call) call
#else
#define ON_DEVICE(call) 0
#endif

static void test_allocators(void) {
  omp_alloctrait_t alignment = {omp_atk_alignment, 64};
  void *allocator = ON_DEVICE(__kmpc_init_allocator(0, 0, 1, &alignment));
  char *narrow = ON_DEVICE(__kmpc_alloc(0, 5, allocator));
  char *wide = ON_DEVICE(__kmpc_aligned_alloc(0, 256, 5, allocator));
  CHECK(narrow && wide && make_opaque((long)narrow) % 64 == 0 && make_opaque((long)wide) % 256 == 0);
  (void)ON_DEVICE((__kmpc_free(0, narrow, allocator), __kmpc_free(0, wide, allocator)));
  (void)ON_DEVICE(__kmpc_destroy_allocator(0, allocator));
}

static void test_team_frame(int count) {
  int *frame = 0, thread_num = omp_get_thread_num(), last = omp_get_num_threads() - 1;
  (void)ON_DEVICE(__kmpc_get_team_static_memory(1, 0, count * sizeof(int), 0, (void **)&frame));
  frame[count - 1 - thread_num] = thread_num + omp_get_team_num();
#pragma omp barrier
  CHECK_EQ(frame[count - 1 - last + thread_num], last - thread_num + omp_get_team_num());
  (void)ON_DEVICE(__kmpc_restore_team_static_memory(1, 0));
}

static void run_region(int *thread, int *bound, int *runs) {
  CHECK_EQ(omp_get_level(), 2);
  ++*runs;
}
#pragma omp end declare target

int main(void) {
#pragma omp target teams num_teams(3) thread_limit(45)
#pragma omp parallel
  {
    test_allocators();
    test_team_frame(45), test_team_frame(5000);
    int runs = 0;
    void *slots[] = {&runs};
    (void)ON_DEVICE(__kmpc_parallel_spmd(0, -1, run_region, slots, 1));
    CHECK_EQ(runs, 1);
  }
  return check_summary();
}
