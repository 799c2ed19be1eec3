//! Worksharing and `distribute` loops, in all four widths.

use super::parameters::{Gtid, Location, slice_from_count};
use crate::arithmetic::index::Index;
use crate::arithmetic::static_schedule::{Loop, Partition};
use crate::fatal_error::fatal;
use crate::omp::{dispatch, doacross, parallel, static_loop, team};
use core::ffi::CStr;
use num_traits::{One, Zero};
use warpomp_abi::layout::DoacrossDimension;

/// The compiled code's variables that receive a chunk.
struct ChunkPointers<T> {
    is_last: *mut i32,
    lower: *mut T,
    upper: *mut T,
    stride: *mut T,
}

impl<T: Index> ChunkPointers<T> {
    #[inline(always)]
    unsafe fn write(self, bounds: Loop<T>, stride: T::Count, is_last: bool) {
        // SAFETY: the compiler passes four variables of these types.
        unsafe {
            self.is_last.write(is_last.into());
            self.lower.write(bounds.lower);
            self.upper.write(bounds.upper);
            self.stride.write(T::from_bits(stride));
        }
    }

    #[inline(always)]
    unsafe fn apply_partition(self, compute_partition: impl FnOnce(Loop<T>) -> Partition<T>) {
        // SAFETY: as in `write`; the bounds hold the whole loop.
        unsafe {
            let iteration_space = Loop {
                lower: self.lower.read(),
                upper: self.upper.read(),
            };
            let partition = compute_partition(iteration_space);
            let bounds = Loop {
                lower: partition.lower,
                upper: partition.upper,
            };
            self.write(bounds, partition.stride, partition.owns_last);
        }
    }

    #[inline(always)]
    unsafe fn fetch_next(self) -> i32 {
        let Some((bounds, is_last)) = dispatch::get_next_chunk::<T>() else {
            return 0;
        };
        // SAFETY: as in `write`.
        unsafe { self.write(bounds, One::one(), is_last) }
        1
    }
}

/// The chunk size as a count. Compilers normalise every loop, so the step is always one.
#[inline(always)]
fn decode_chunk_size<S: Index>(entry_point: &CStr, step: S, chunk: S) -> S::Count {
    if !step.is_one() {
        fatal!(
            "%s: unsupported loop increment %lld; expected 1",
            entry_point.as_ptr(),
            step.to_i64().unwrap_or(0)
        );
    }
    if chunk > S::zero() {
        chunk.to_bits()
    } else {
        Zero::zero()
    }
}

macro_rules! loop_entry_points {
    ($index:ty, $signed:ty, $count:ty: $for_init:ident $distribute_init:ident
     $dispatch_init:ident $dispatch_next:ident $dispatch_fini:ident
     $for_loop:ident $distribute_loop:ident $distribute_for_loop:ident) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $for_init(
            _: Location,
            _: Gtid,
            schedule: u32,
            is_last: *mut i32,
            lower: *mut $index,
            upper: *mut $index,
            stride: *mut $index,
            step: $signed,
            chunk: $signed,
        ) {
            let pointers = ChunkPointers {
                is_last,
                lower,
                upper,
                stride,
            };
            let chunk = decode_chunk_size(static_loop::FOR_ENTRY_POINT, step, chunk);
            // SAFETY: the compiler's arguments satisfy the callee's contract.
            unsafe {
                pointers.apply_partition(|iteration_space| {
                    static_loop::partition_for_thread(iteration_space, schedule, chunk)
                })
            }
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $distribute_init(
            _: Location,
            _: Gtid,
            schedule: u32,
            is_last: *mut i32,
            lower: *mut $index,
            upper: *mut $index,
            stride: *mut $index,
            step: $signed,
            chunk: $signed,
        ) {
            let pointers = ChunkPointers {
                is_last,
                lower,
                upper,
                stride,
            };
            let chunk = decode_chunk_size(static_loop::DISTRIBUTE_ENTRY_POINT, step, chunk);
            // SAFETY: the compiler's arguments satisfy the callee's contract.
            unsafe {
                pointers.apply_partition(|iteration_space| {
                    static_loop::partition_for_team(iteration_space, schedule, chunk)
                })
            }
        }

        #[unsafe(no_mangle)]
        extern "C" fn $dispatch_init(
            _: Location,
            _: Gtid,
            schedule: u32,
            lower: $index,
            upper: $index,
            step: $signed,
            chunk: $signed,
        ) {
            dispatch::init_loop(
                Loop { lower, upper },
                schedule,
                decode_chunk_size(dispatch::ENTRY_POINT, step, chunk),
            );
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $dispatch_next(
            _: Location,
            _: Gtid,
            is_last: *mut i32,
            lower: *mut $index,
            upper: *mut $index,
            stride: *mut $index,
        ) -> i32 {
            // SAFETY: the compiler's arguments satisfy the callee's contract.
            unsafe {
                ChunkPointers {
                    is_last,
                    lower,
                    upper,
                    stride,
                }
                .fetch_next()
            }
        }

        #[unsafe(no_mangle)]
        extern "C" fn $dispatch_fini(_: Location, _: Gtid) {
            dispatch::complete_ordered_iteration();
        }

        // flang's loops. The general code also handles a loop with one iteration for each thread.

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $for_loop(
            _: Location,
            body: Body<$count>,
            argument: *mut u8,
            trip_count: $index,
            _threads: $index,
            chunk: $index,
            _one_iteration_per_thread: i8,
        ) {
            // SAFETY: the compiler generated the body for this argument.
            let body = |iteration| unsafe { body(iteration, argument) };
            static_loop::for_each_iteration(
                clamp_to_count(trip_count),
                team::get_thread_in_team(),
                clamp_to_count(chunk),
                body,
            );
            // flang emits no barrier after such a loop, and does not pass its `nowait` clause.
            parallel::prepare_barrier().sync_divergent();
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $distribute_loop(
            _: Location,
            body: Body<$count>,
            argument: *mut u8,
            trip_count: $index,
            chunk: $index,
            _one_iteration_per_thread: i8,
        ) {
            // SAFETY: the compiler generated the body for this argument.
            let body = |iteration| unsafe { body(iteration, argument) };
            static_loop::for_each_iteration(
                clamp_to_count(trip_count),
                team::get_team_in_league(),
                clamp_to_count(chunk),
                body,
            );
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $distribute_for_loop(
            _: Location,
            body: Body<$count>,
            argument: *mut u8,
            trip_count: $index,
            _threads: $index,
            team_chunk: $index,
            chunk: $index,
            _one_iteration_per_thread: i8,
        ) {
            // SAFETY: the compiler generated the body for this argument.
            let body = |iteration| unsafe { body(iteration, argument) };
            static_loop::for_each_in_grid(
                clamp_to_count(trip_count),
                clamp_to_count(team_chunk),
                clamp_to_count(chunk),
                body,
            );
        }
    };
}

type Body<C> = unsafe extern "C" fn(iteration: C, argument: *mut u8);

#[inline(always)]
fn clamp_to_count<T: Index>(value: T) -> T::Count {
    value.max(T::zero()).to_bits()
}

loop_entry_points!(i32, i32, u32: __kmpc_for_static_init_4 __kmpc_distribute_static_init_4
    __kmpc_dispatch_init_4 __kmpc_dispatch_next_4 __kmpc_dispatch_fini_4
    __kmpc_for_static_loop_4 __kmpc_distribute_static_loop_4 __kmpc_distribute_for_static_loop_4);
loop_entry_points!(u32, i32, u32: __kmpc_for_static_init_4u __kmpc_distribute_static_init_4u
    __kmpc_dispatch_init_4u __kmpc_dispatch_next_4u __kmpc_dispatch_fini_4u
    __kmpc_for_static_loop_4u __kmpc_distribute_static_loop_4u __kmpc_distribute_for_static_loop_4u);
loop_entry_points!(i64, i64, u64: __kmpc_for_static_init_8 __kmpc_distribute_static_init_8
    __kmpc_dispatch_init_8 __kmpc_dispatch_next_8 __kmpc_dispatch_fini_8
    __kmpc_for_static_loop_8 __kmpc_distribute_static_loop_8 __kmpc_distribute_for_static_loop_8);
loop_entry_points!(u64, i64, u64: __kmpc_for_static_init_8u __kmpc_distribute_static_init_8u
    __kmpc_dispatch_init_8u __kmpc_dispatch_next_8u __kmpc_dispatch_fini_8u
    __kmpc_for_static_loop_8u __kmpc_distribute_static_loop_8u __kmpc_distribute_for_static_loop_8u);

/// A static loop leaves no state, and the compiler emits the barrier.
#[unsafe(no_mangle)]
extern "C" fn __kmpc_for_static_fini(_: Location, _: Gtid) {}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_distribute_static_fini(_: Location, _: Gtid) {}

/// A thread's loop state is final once `__kmpc_dispatch_next` has returned 0.
#[unsafe(no_mangle)]
extern "C" fn __kmpc_dispatch_deinit(_: Location, _: Gtid) {}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_ordered(_: Location, _: Gtid) {
    dispatch::wait_for_ordered_turn();
}

/// The next iteration is released by `__kmpc_dispatch_fini`, at the end of this one.
#[unsafe(no_mangle)]
extern "C" fn __kmpc_end_ordered(_: Location, _: Gtid) {}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_doacross_init(
    _: Location,
    _: Gtid,
    depth: i32,
    dimensions: *const DoacrossDimension,
) {
    // SAFETY: the compiler guarantees that `dimensions` has `depth` elements.
    doacross::init_nest(unsafe { slice_from_count(dimensions, depth) });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_doacross_wait(_: Location, _: Gtid, iteration: *const i64) {
    // SAFETY: the compiler's arguments satisfy the callee's contract.
    unsafe { doacross::wait(iteration) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_doacross_post(_: Location, _: Gtid, iteration: *const i64) {
    // SAFETY: the compiler's arguments satisfy the callee's contract.
    unsafe { doacross::post(iteration) }
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_doacross_fini(_: Location, _: Gtid) {
    doacross::destroy_nest();
}
