//! The exported symbols.
//!
//! Each program and shared library has a copy of this runtime, and a process must use only one. So
//! every export jumps through a table that a `STB_GNU_UNIQUE` variable points to. The loader binds
//! that variable to its first definition, even across `RTLD_LOCAL` libraries.

use std::arch::{global_asm, naked_asm};

use crate::api::{
    async_routines, constructs, device_routines, interop, items, memory_routines, pinning,
};
use crate::error::{Error, abort_with};
use crate::layout::BinaryDescriptor;
use crate::tasks;

/// A table only grows, so any copy can use one that is at least as long as its own.
#[repr(C)]
struct EntryPoints {
    count: usize,
    functions: [*const (); ENTRY_POINT_COUNT],
}

// SAFETY: the pointers are to functions.
unsafe impl Sync for EntryPoints {}

global_asm!(
    ".pushsection .data.rel.ro.__warpomp_host_entry_points, \"aw\"",
    ".balign 8",
    ".globl __warpomp_host_entry_points",
    ".type __warpomp_host_entry_points, @gnu_unique_object",
    ".size __warpomp_host_entry_points, 8",
    "__warpomp_host_entry_points:",
    ".quad {}",
    ".popsection",
    sym OWN_ENTRY_POINTS,
);

unsafe extern "C" {
    /// Points to the `count` of the table in use.
    safe static __warpomp_host_entry_points: &'static usize;
}

/// Jumps to an entry of the table. It changes only registers that carry no argument.
#[cfg(target_arch = "x86_64")]
macro_rules! jump_to_entry_point {
    ($offset:expr) => {
        naked_asm!(
            "mov r11, qword ptr [rip + __warpomp_host_entry_points@GOTPCREL]",
            "mov r11, qword ptr [r11]",
            "jmp qword ptr [r11 + {}]",
            const $offset,
        )
    };
}

#[cfg(target_arch = "aarch64")]
macro_rules! jump_to_entry_point {
    ($offset:expr) => {
        naked_asm!(
            "adrp x16, :got:__warpomp_host_entry_points",
            "ldr x16, [x16, :got_lo12:__warpomp_host_entry_points]",
            "ldr x16, [x16]",
            "ldr x16, [x16, #{}]",
            "br x16",
            const $offset,
        )
    };
}

macro_rules! define_exports {
    ($($symbol:ident => $function:path,)*) => {
        #[allow(non_camel_case_types)]
        enum Index { $($symbol,)* Count }

        const ENTRY_POINT_COUNT: usize = Index::Count as usize;

        static OWN_ENTRY_POINTS: EntryPoints = EntryPoints {
            count: ENTRY_POINT_COUNT,
            functions: [$($function as *const (),)*],
        };

        $(
            #[unsafe(naked)]
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $symbol() {
                jump_to_entry_point!(size_of::<usize>() * (1 + Index::$symbol as usize))
            }
        )*
    };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __tgt_register_lib(descriptor: &'static BinaryDescriptor) {
    if *__warpomp_host_entry_points < ENTRY_POINT_COUNT {
        abort_with(Error::new(
            "the process already uses an older version of the host runtime; link its programs and \
             libraries with one version of warpomp",
        ));
    }
    type Register = unsafe extern "C" fn(&'static BinaryDescriptor);
    // SAFETY: the export has the signature of the function that it jumps to.
    unsafe {
        std::mem::transmute::<unsafe extern "C" fn(), Register>(__warpomp_host_register_binary)(
            descriptor,
        )
    }
}

// Append new symbols at the end.
define_exports! {
    __warpomp_host_register_binary => constructs::register_binary,
    __tgt_unregister_lib => constructs::unregister_binary,
    __tgt_target_kernel => constructs::run_target_region,
    __tgt_target_data_begin_mapper => constructs::enter_data,
    __tgt_target_data_begin_nowait_mapper => constructs::enter_data,
    __tgt_target_data_end_mapper => constructs::exit_data,
    __tgt_target_data_end_nowait_mapper => constructs::exit_data,
    __tgt_target_data_update_mapper => constructs::update_data,
    __tgt_target_data_update_nowait_mapper => constructs::update_data,
    __tgt_mapper_num_components => items::count_mapper_components,
    __tgt_push_mapper_component => items::push_mapper_component,
    __tgt_interop_init => interop::initialize_interop,
    __tgt_interop_use => interop::use_interop,
    __tgt_interop_destroy => interop::destroy_interop,
    __tgt_get_num_devices => device_routines::get_device_count,
    __tgt_set_info_flag => device_routines::set_info_flags,
    __tgt_print_device_info => device_routines::print_device_info,
    __kmpc_omp_target_task_alloc => tasks::allocate_target_task,
    __kmpc_omp_task_with_deps => tasks::submit_task,
    omp_get_num_devices => device_routines::get_device_count,
    omp_get_device_num => device_routines::get_device_count,
    omp_get_initial_device => device_routines::get_device_count,
    omp_get_uid_from_device => device_routines::get_uid_from_device,
    omp_get_device_from_uid => device_routines::get_device_from_uid,
    omp_get_mapped_ptr => memory_routines::get_mapped_pointer,
    omp_target_alloc => memory_routines::allocate_device,
    omp_target_free => memory_routines::free_device,
    omp_target_is_present => memory_routines::is_present,
    omp_target_is_accessible => memory_routines::is_accessible,
    omp_target_associate_ptr => memory_routines::associate_pointer,
    omp_target_disassociate_ptr => memory_routines::disassociate_pointer,
    omp_target_memcpy => memory_routines::copy_memory,
    omp_target_memcpy_rect => memory_routines::copy_rectangle,
    omp_target_memset => memory_routines::fill_memory,
    omp_target_memcpy_async => async_routines::copy_memory_async,
    omp_target_memcpy_rect_async => async_routines::copy_rectangle_async,
    omp_target_memset_async => async_routines::fill_memory_async,
    omp_get_interop_int => interop::get_value::<{ interop::TYPE_INTEGER }>,
    omp_get_interop_ptr => interop::get_value::<{ interop::TYPE_POINTER }>,
    omp_get_interop_str => interop::get_value::<{ interop::TYPE_STRING }>,
    omp_get_interop_name => interop::get_name,
    omp_get_interop_type_desc => interop::get_type_description,
    omp_get_interop_rc_desc => interop::get_status_description,
    llvm_omp_target_alloc_device => memory_routines::allocate_device,
    llvm_omp_target_free_device => memory_routines::free_device,
    llvm_omp_target_alloc_host => memory_routines::allocate_pinned,
    llvm_omp_target_free_host => memory_routines::free_pinned,
    llvm_omp_target_alloc_shared => memory_routines::allocate_managed,
    llvm_omp_target_free_shared => memory_routines::free_managed,
    llvm_omp_target_lock_mem => pinning::lock_memory,
    llvm_omp_target_unlock_mem => pinning::unlock_memory,
    llvm_omp_target_dynamic_shared_alloc => device_routines::get_dynamic_shared_memory,
    llvm_omp_get_dynamic_shared => device_routines::get_dynamic_shared_memory,
    ompx_dump_mapping_tables => device_routines::dump_mapping_tables,
    __tgt_target_nowait_query => tasks::resume_completion,
    __warpomp_host_wait => constructs::finish_deferred_constructs,
    __warpomp_host_add_section => memory_routines::add_section,
    __wrap___tgt_target_data_update_mapper => constructs::update_data_23,
    __wrap___tgt_target_data_update_nowait_mapper => constructs::update_data_23,
    omp_get_gprivate_limit => device_routines::get_groupprivate_limit,
}
