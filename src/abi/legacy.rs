//! Entry points that LLVM's runtime has or had, and that no supported compiler calls.

use super::arity;
use super::parallel::decode_clauses;
use super::parameters::Location;
use crate::omp::parallel::{self, WorkDescriptor};
use crate::state::stack;
use ptx_sys::{barrier, register, shared};

shared! {
    static FRAME: *mut u8;
}

#[inline(always)]
fn is_owner(is_spmd: i16) -> bool {
    is_spmd == 0 || register::get_linear_thread_id() == 0
}

#[inline(always)]
fn sync_if_spmd(is_spmd: i16) {
    if is_spmd != 0 {
        barrier::sync_block_divergent();
    }
}

/// One frame for a team. All threads of an SPMD kernel call it, or a generic kernel's main thread.
///
/// `buffer` is used only if it is in shared memory. Otherwise the frame is on the data-sharing
/// stack, which is correct for any number of resident teams.
#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_get_team_static_memory(
    is_spmd: i16,
    buffer: *mut u8,
    bytes: usize,
    is_shared: i16,
    frame: *mut *mut u8,
) {
    // SAFETY: the caller guarantees that `frame` is writable. Only the owner writes `FRAME`.
    unsafe {
        if is_shared != 0 {
            return frame.write(buffer);
        }
        if is_owner(is_spmd) {
            FRAME.as_ptr().write(stack::push(bytes));
        }
        // Prevents the others from reading the address before it is written.
        sync_if_spmd(is_spmd);
        frame.write(FRAME.as_ptr().read());
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_restore_team_static_memory(is_spmd: i16, is_shared: i16) {
    if is_shared != 0 {
        return;
    }
    // Prevents the owner from reusing the frame while another thread still uses it.
    sync_if_spmd(is_spmd);
    if is_owner(is_spmd) {
        // SAFETY: the owner has popped all that it pushed since.
        unsafe { stack::pop(FRAME.as_ptr().read()) }
    }
}

/// A fork with no wrapper and no `if` clause.
#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_parallel_spmd(
    _: Location,
    num_threads: i32,
    body: *const (),
    arguments: *const usize,
    count: usize,
) {
    let work_descriptor = WorkDescriptor {
        work_fn: core::ptr::null(),
        arguments,
        count,
    };
    // SAFETY: the caller passes a body that takes these arguments.
    unsafe {
        parallel::fork(
            decode_clauses(1, num_threads, 0),
            work_descriptor,
            true,
            |thread| {
                arity::call_outlined(body, &raw const thread, arguments, count);
            },
        );
    }
}
