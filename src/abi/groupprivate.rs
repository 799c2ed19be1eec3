//! The memory of OpenMP 6.1's `dyn_groupprivate` clause, which is the block's dynamic shared memory.
//! The host runtime rejects a launch that needs more than a block can have, so there is no fallback.

use ptx_sys::memory;

/// `omp_cgroup_mem_space`.
const GROUP_MEMORY_SPACE: usize = 5;

#[unsafe(no_mangle)]
extern "C" fn omp_get_dyn_gprivate_ptr(offset: usize, _access_group: i32) -> *mut u8 {
    memory::get_dynamic_shared().wrapping_add(offset)
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_dyn_gprivate_nofb_ptr(offset: usize, access_group: i32) -> *mut u8 {
    omp_get_dyn_gprivate_ptr(offset, access_group)
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_dyn_gprivate_size(_access_group: i32) -> usize {
    memory::get_dynamic_shared_size() as usize
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_dyn_gprivate_memspace(_access_group: i32) -> usize {
    GROUP_MEMORY_SPACE
}
