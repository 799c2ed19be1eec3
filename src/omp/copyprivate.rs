//! `copyprivate`: one thread's variables, copied to the others of its team.
//!
//! The variables may be in that thread's local memory, which no other can read, and the compiler
//! does not pass their sizes. So they are copied through a staging buffer in global memory that is
//! as large as any stack, each at its offset from the lowest address: they cannot overlap there,
//! and cannot overflow it.

use super::parallel;
use crate::collective::spin::spin_until;
use crate::state::stack;
use ptx_sys::atomic::{Device, ScopedAtomic};
use ptx_sys::memory::{self, Cell};
use ptx_sys::{register, shared};
use warpomp_abi::limits::MAX_STACK_BYTES;

/// Assigns each variable of one list to that of the other.
pub type CopyFn = unsafe extern "C" fn(to: *mut *mut u8, from: *mut *mut u8);

/// Further teams wait for a buffer, but only briefly: its holder never waits for user code.
const BUFFER_COUNT: u32 = 32;
/// Covers the vector accesses that compiled code may make.
const ALIGNMENT: usize = 128;
/// A C++ assignment reads the object that it overwrites, so this many bytes are zeroed first.
const CLEARED_BYTES: usize = 256;

#[repr(C, align(128))]
struct StagingBuffer([u8; MAX_STACK_BYTES as usize + ALIGNMENT + CLEARED_BYTES]);

static STAGING_BUFFERS: Cell<[StagingBuffer; BUFFER_COUNT as usize]> = Cell::uninit();
static BUFFER_IN_USE: Cell<[u32; BUFFER_COUNT as usize]> = Cell::zeroed();

shared! {
    /// The list that the other threads copy from.
    static SOURCE_LIST: *mut *mut u8;
}

#[inline(always)]
fn acquire_staging_buffer() -> u32 {
    let mut buffer = register::get_block_id();
    spin_until(|| {
        buffer = (buffer + 1) % BUFFER_COUNT;
        // SAFETY: the index is in range.
        unsafe { Device::compare_swap_acquire(BUFFER_IN_USE.element_ptr(buffer), 0, 1) == 0 }
    });
    buffer
}

/// Fills `staged_list` with addresses that any thread can read, and returns the index of the
/// staging buffer if it acquired one.
#[inline(always)]
unsafe fn stage_variables(
    list: &mut [*mut u8],
    staged_list: *mut *mut u8,
    copy_fn: CopyFn,
) -> Option<u32> {
    let on_stack = list.iter().filter(|item| memory::is_thread_local(**item));
    let lowest_address = on_stack.map(|item| item.addr() & !(ALIGNMENT - 1)).min();
    let buffer = lowest_address.map(|_| acquire_staging_buffer());
    // SAFETY: `staged_list` has a slot for each item, and a whole stack fits in the buffer.
    unsafe {
        for (index, &item) in list.iter().enumerate() {
            let mut address = item;
            if let (Some(buffer), Some(lowest_address)) = (buffer, lowest_address)
                && memory::is_thread_local(item)
            {
                address = STAGING_BUFFERS
                    .element_ptr(buffer)
                    .cast::<u8>()
                    .add(item.addr() - lowest_address);
                address.write_bytes(0, CLEARED_BYTES);
            }
            staged_list.add(index).write(address);
        }
        if buffer.is_some() {
            copy_fn(staged_list, list.as_mut_ptr());
        }
    }
    buffer
}

/// All members of the team call it, one of them as the source; three barriers.
///
/// # Safety
/// The compiler generated `copy_fn` for lists like `list`.
#[inline(always)]
pub unsafe fn broadcast(list: &mut [*mut u8], copy_fn: CopyFn, is_source: bool) {
    let group = parallel::prepare_barrier();
    if group.size == 1 {
        return;
    }
    // Prevents the source from holding a staging buffer while a thread is still in user code.
    group.sync_divergent();
    // SAFETY: the caller guarantees that `copy_fn` matches `list`, and the barriers order all
    // accesses.
    unsafe {
        let (mut staged_list, mut buffer) = (core::ptr::null_mut(), None);
        if is_source {
            staged_list = stack::push(size_of_val(list)).cast();
            buffer = stage_variables(list, staged_list, copy_fn);
            SOURCE_LIST.as_ptr().write(staged_list);
        }
        // Prevents a thread from copying before the values are staged.
        group.sync_divergent();
        if !is_source {
            copy_fn(list.as_mut_ptr(), SOURCE_LIST.as_ptr().read());
        }
        // Prevents the source from changing or freeing the values while a thread copies them.
        group.sync_divergent();
        if let Some(buffer) = buffer {
            Device::store_release(BUFFER_IN_USE.element_ptr(buffer), 0);
        }
        if is_source {
            stack::pop(staged_list.cast());
        }
    }
}
