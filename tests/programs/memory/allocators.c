/// omp_alloc and its family, predefined and constructed allocators, traits and fallbacks.
// spmdized: 2
#pragma omp requires dynamic_allocators
#include <stdint.h>

#include "../support/check.h"

static int is_aligned(const void *pointer, size_t to) { return pointer && make_opaque((long)pointer) % to == 0; }

static void test_predefined(int tag) {
  const omp_allocator_handle_t all[] = {
      omp_null_allocator,    omp_default_mem_alloc, omp_large_cap_mem_alloc, omp_high_bw_mem_alloc,
      omp_low_lat_mem_alloc, omp_cgroup_mem_alloc,  omp_pteam_mem_alloc,     omp_thread_mem_alloc};
  long *blocks[LENGTH(all)];
  for (int k = 0; k < LENGTH(all); k++) {
    blocks[k] = omp_alloc((k + 1) * sizeof(long), all[k]);
    CHECK(is_aligned(blocks[k], 16));
    blocks[k][0] = blocks[k][k] = tag + k;
  }
  // Not in stack order, and sometimes without naming the allocator.
  for (int k = 0; k < LENGTH(all); k++) {
    CHECK(blocks[k][0] == tag + k && blocks[k][k] == tag + k);
    omp_free(blocks[k], k % 2 ? omp_null_allocator : all[k]);
  }
  CHECK(!omp_alloc(0, omp_default_mem_alloc));
  omp_free(NULL, omp_default_mem_alloc);
}

static void test_family(int tag) {
  char *bytes = omp_aligned_alloc(256, 512, omp_default_mem_alloc);
  CHECK(is_aligned(bytes, 256));
  for (int i = 0; i < 512; i++) bytes[i] = -1;
  omp_free(bytes, omp_default_mem_alloc);

  int *zeros = omp_calloc(37, sizeof(int), omp_default_mem_alloc);
  int *wide = omp_aligned_calloc(128, 32, sizeof(int), omp_low_lat_mem_alloc);
  CHECK(is_aligned(wide, 128));
  for (int i = 0; i < 37; i++) CHECK_EQ(zeros[i] | wide[i % 32], 0);
  CHECK(!omp_calloc(0, 4, omp_default_mem_alloc));

  for (int i = 0; i < 37; i++) zeros[i] = tag + i;
  int *grown = omp_realloc(zeros, 400, omp_high_bw_mem_alloc, omp_default_mem_alloc);
  grown[99] = 1;
  CHECK_EQ(grown[36], tag + 36);
  int *shrunk = omp_realloc(grown, 8, omp_null_allocator, omp_null_allocator);
  CHECK_EQ(shrunk[1], tag + 1);
  CHECK(!omp_realloc(shrunk, 0, omp_null_allocator, omp_null_allocator));
  int *new_block = omp_realloc(NULL, 4, omp_default_mem_alloc, omp_null_allocator);
  CHECK(new_block);
  omp_free(new_block, omp_default_mem_alloc);
  omp_free(wide, omp_low_lat_mem_alloc);
}

static omp_allocator_handle_t create_pool(size_t bytes, int fallback, omp_allocator_handle_t next) {
  omp_alloctrait_t traits[] = {
      {omp_atk_pool_size, bytes}, {omp_atk_fallback, fallback}, {omp_atk_fb_data, next}};
  return omp_init_allocator(omp_default_mem_space, next ? 3 : 2, traits);
}

static void test_traits_and_fallbacks(void) {
  omp_alloctrait_t traits[] = {{omp_atk_alignment, 512},
                               {omp_atk_sync_hint, omp_atv_private},
                               {omp_atk_access, omp_atv_default}};
  omp_allocator_handle_t wide = omp_init_allocator(omp_default_mem_space, 3, traits);
  omp_allocator_handle_t strict = create_pool(1024, omp_atv_null_fb, omp_null_allocator);
  omp_allocator_handle_t fallback_pool = create_pool(1024, omp_atv_default_mem_fb, omp_null_allocator);
  omp_allocator_handle_t chained = create_pool(1024, omp_atv_allocator_fb, wide);

  void *block = omp_aligned_alloc(32, 64, wide);
  CHECK(is_aligned(block, 512));
  omp_free(block, wide);

  for (int round = 0; round < 3; round++) {
    block = omp_alloc(700, strict);
    CHECK(block);
    CHECK(!omp_alloc(700, strict));
    CHECK(!omp_realloc(block, 2000, strict, strict));
    omp_free(block, round ? strict : omp_null_allocator);
  }
  block = omp_alloc(2000, fallback_pool);
  CHECK(block);
  omp_free(block, fallback_pool);
  block = omp_alloc(2000, chained);
  CHECK(is_aligned(block, 512));
  omp_free(block, chained);

  omp_allocator_handle_t before = omp_get_default_allocator();
  omp_set_default_allocator(wide);
  CHECK_EQ(omp_get_default_allocator(), wide);
  block = omp_alloc(8, omp_null_allocator);
  CHECK(is_aligned(block, 512));
  omp_free(block, omp_null_allocator);
  omp_set_default_allocator(before);

  omp_destroy_allocator(chained), omp_destroy_allocator(fallback_pool);
  omp_destroy_allocator(strict), omp_destroy_allocator(wide);
  omp_destroy_allocator(omp_null_allocator);
}

static void test_one_pool_for_a_team(void) {
#pragma omp target
  {
    omp_allocator_handle_t shared_pool = create_pool(10 * 1000, omp_atv_null_fb, omp_null_allocator);
    int allocated_count = 0;
#pragma omp parallel num_threads(45)
    {
      void *block = omp_alloc(1000, shared_pool);
      if (block) fetch_increment(&allocated_count);
#pragma omp barrier
      omp_free(block, shared_pool);
    }
    CHECK(allocated_count >= 8 && allocated_count <= 10);
    omp_destroy_allocator(shared_pool);
  }
}

static void test_directives(void) {
  int seed = 4;
#pragma omp target teams num_teams(2)
  {
    int tile[40];
#pragma omp allocate(tile) allocator(omp_pteam_mem_alloc)
#pragma omp parallel num_threads(40) firstprivate(seed) allocate(omp_thread_mem_alloc : seed)
    {
      int thread_num = omp_get_thread_num();
      seed += thread_num;
      tile[thread_num] = seed + omp_get_team_num();
#pragma omp barrier
      CHECK_EQ(tile[39 - thread_num], 43 - thread_num + omp_get_team_num());
    }
  }
}

int main(void) {
#pragma omp target
  test_predefined(0), test_family(0), test_traits_and_fallbacks();
#pragma omp target teams num_teams(2)
#pragma omp parallel num_threads(37)
  {
    int tag = 1000 * omp_get_team_num() + 10 * omp_get_thread_num();
    test_predefined(tag);
    if (tag % 20) test_family(tag);
    else test_traits_and_fallbacks();
  }
  test_one_pool_for_a_team();
  test_directives();
  return check_summary();
}
