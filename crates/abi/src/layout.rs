//! Structures whose layout the runtime shares with the compilers, libomptarget or the link step.

use crate::flags::{ExecMode, IdentFlags};
use core::ffi::c_char;

/// The suffix that turns a kernel's name into the name of its kernel environment.
pub const KERNEL_ENVIRONMENT_SUFFIX: &str = "_kernel_environment";

/// The first member of a kernel environment: LLVM's `ConfigurationEnvironmentTy`.
#[repr(C)]
pub struct KernelConfiguration {
    /// Zero if the kernel has a custom state machine, or needs none.
    pub use_generic_state_machine: u8,
    /// Zero if no parallel region can reach another.
    pub may_use_nested_parallelism: u8,
    /// The kernel's execution mode.
    pub exec_mode: ExecMode,
    /// The minimum block size.
    pub min_threads: i32,
    /// The maximum block size; not positive if unspecified.
    pub max_threads: i32,
    /// The minimum number of teams.
    pub min_teams: i32,
    /// The maximum number of teams; not positive if unspecified.
    pub max_teams: i32,
    /// The size of a teams reduction's record; zero without a teams reduction.
    pub reduction_data_size: u32,
    /// The number of records in the reduction buffer; zero without a teams reduction.
    pub reduction_buffer_length: u32,
}

/// The fields of a [`KernelConfiguration`]. Each discriminant is the field's index in LLVM IR.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum ConfigurationField {
    /// [`KernelConfiguration::use_generic_state_machine`].
    UseGenericStateMachine,
    /// [`KernelConfiguration::may_use_nested_parallelism`].
    MayUseNestedParallelism,
    /// [`KernelConfiguration::exec_mode`].
    ExecMode,
    /// [`KernelConfiguration::min_threads`].
    MinThreads,
    /// [`KernelConfiguration::max_threads`].
    MaxThreads,
    /// [`KernelConfiguration::min_teams`].
    MinTeams,
    /// [`KernelConfiguration::max_teams`].
    MaxTeams,
    /// [`KernelConfiguration::reduction_data_size`].
    ReductionDataSize,
    /// [`KernelConfiguration::reduction_buffer_length`].
    ReductionBufferLength,
}

/// Device memory that the host allocates for each launch of a kernel with a teams reduction.
#[repr(C)]
pub struct LaunchEnvironment {
    /// Zero at launch. The runtime leaves it zero, so that the next launch can reuse it.
    pub counters: u64,
    /// Uninitialised reduction records.
    pub reduction_buffer: *mut u8,
}

/// The start of LLVM 23's launch environment. Its libomptarget allocates a record for each team.
#[repr(C)]
pub struct LaunchEnvironment23 {
    /// As [`LaunchEnvironment::reduction_buffer`].
    pub reduction_buffer: *mut u8,
    /// As [`LaunchEnvironment::counters`]. libomptarget has the fallback memory of `dyn_groupprivate`
    /// here, which is null without that clause.
    pub counters: u64,
}

/// The device properties that the host writes into an image when it loads it.
#[repr(C)]
pub struct DeviceEnvironment {
    /// Debug flags.
    pub debug_kind: u32,
    /// Devices in the machine.
    pub num_devices: u32,
    /// This device's number.
    pub device_num: u32,
    /// Dynamic shared memory that every launch gets.
    pub dynamic_shared_bytes: u32,
    /// The clock frequency.
    pub clock_hz: u64,
    /// Pairs of host and device function addresses, sorted by the first.
    pub indirect_table: *const [usize; 2],
    /// Pairs in the table.
    pub indirect_count: u64,
    /// The maximum number of resident warps.
    pub hardware_parallelism: u64,
}

/// A source location.
#[repr(C)]
pub struct Ident {
    reserved_1: u32,
    /// The kind of construct.
    pub flags: IdentFlags,
    reserved_2: u32,
    /// Bytes in `source`.
    pub source_bytes: u32,
    /// `;file;function;line;column;;`
    pub source: *const c_char,
}

/// A task's body, or the destructors of its private objects.
pub type TaskRoutine = unsafe extern "C" fn(thread: i32, task: *mut Task) -> i32;

/// The start of a task's descriptor; its private objects follow.
#[repr(C)]
pub struct Task {
    /// Addresses of the variables that the task shares.
    pub shareds: *mut u8,
    /// The body.
    pub routine: TaskRoutine,
    /// The next part of an untied task.
    pub part: i32,
    /// Valid only with `TaskFlags::DESTRUCTORS`.
    pub destructors: TaskRoutine,
}

/// One item of a `depend` clause.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Dependence {
    /// The address of the list item.
    pub address: usize,
    /// The size of the list item.
    pub bytes: usize,
    /// 1 `in`, 3 `out` or `inout`, 4 `mutexinoutset`, 8 `inoutset`, 0x80 `omp_all_memory`.
    pub kind: u8,
}

/// One loop of an `ordered(n)` nest.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct DoacrossDimension {
    /// The first iteration.
    pub lower: i64,
    /// The last iteration, or one past it.
    pub upper: i64,
    /// The step.
    pub stride: i64,
}

/// One thread's latest assignment to a `lastprivate(conditional:)` variable. The link step
/// allocates it zero-initialised, and passes it to `__warpomp_select_last_value`.
#[repr(C, align(16))]
pub struct ConditionalLastprivate {
    /// The normalised iteration of the assignment.
    pub iteration: u64,
    /// One if the thread has assigned the variable in this execution of the loop, else zero.
    pub is_assigned: u64,
    /// The assigned value, in the first bytes. The largest scalar is a complex of 128-bit parts.
    pub value: [u64; 4],
}

/// One variable of a `reduction(inscan)` clause.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ScanVariable {
    /// A heap block with a value for each iteration. Null until the loop starts, and if it is empty.
    pub elements: *mut u8,
    /// The number of iterations.
    pub count: u64,
    /// The original variable.
    pub original: *mut u8,
}

/// One thread's part in a round of a scan: for each `index` from `first`, in steps of `stride`, it
/// combines element `index - distance` into element `index`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ScanRound {
    /// The first index; past the last element if the thread has none.
    pub first: u64,
    /// From one of the thread's indices to the next.
    pub stride: u64,
    /// Between the two operands.
    pub distance: u64,
}

#[cfg(test)]
mod tests {
    use super::*;
    use core::mem::offset_of;

    #[test]
    fn field_offsets_match_the_compilers_and_libomptarget() {
        assert_eq!(
            offset_of!(KernelConfiguration, may_use_nested_parallelism),
            1
        );
        assert_eq!(offset_of!(KernelConfiguration, exec_mode), 2);
        assert_eq!(offset_of!(KernelConfiguration, max_threads), 8);
        assert_eq!(offset_of!(KernelConfiguration, reduction_data_size), 20);
        assert_eq!(offset_of!(KernelConfiguration, reduction_buffer_length), 24);
        assert_eq!(offset_of!(LaunchEnvironment, reduction_buffer), 8);
        assert_eq!(offset_of!(DeviceEnvironment, device_num), 8);
        assert_eq!(offset_of!(DeviceEnvironment, indirect_table), 24);
        assert_eq!(offset_of!(DeviceEnvironment, hardware_parallelism), 40);
        assert_eq!(size_of::<DeviceEnvironment>(), 48);
        assert_eq!(offset_of!(Ident, flags), 4);
        assert_eq!(offset_of!(Ident, source), 16);
        assert_eq!(offset_of!(Task, routine), 8);
        assert_eq!(offset_of!(Task, part), 16);
        assert_eq!(offset_of!(Task, destructors), 24);
        assert_eq!(offset_of!(Dependence, kind), 16);
        assert_eq!(size_of::<Dependence>(), 24);
        assert_eq!(size_of::<DoacrossDimension>(), 24);
    }
}
