//! Hardware limits, and the sizes on which the runtime and the link step must agree.

/// Threads in a warp.
pub const WARP_SIZE: u32 = 32;
/// The maximum number of threads in a block.
pub const MAX_THREADS_PER_BLOCK: u32 = 1024;
/// The block size that clang and libomptarget use when no clause specifies one.
pub const DEFAULT_THREADS_PER_BLOCK: u32 = 128;
/// The maximum size of a thread's local memory.
pub const MAX_STACK_BYTES: u32 = 512 << 10;

/// The alignment of a frame on the data-sharing stack, and so of `__kmpc_alloc_shared`'s result.
pub const DATA_SHARING_ALIGNMENT: u32 = 16;

/// The size of the runtime's header, which precedes a task descriptor.
pub const TASK_HEADER_BYTES: usize = 64;
/// The alignment of that header, and of the descriptor.
pub const TASK_ALIGNMENT: usize = 16;
/// The alignment of a task's shareds, which follow its descriptor.
pub const TASK_SHAREDS_ALIGNMENT: usize = 8;
/// What a task needs in addition to its descriptor and shareds: the header and the padding.
pub const TASK_OVERHEAD_BYTES: usize = TASK_HEADER_BYTES + TASK_SHAREDS_ALIGNMENT;

/// The size of the memory that the caller of `__warpomp_begin_output` provides for a Fortran
/// output statement.
pub const OUTPUT_STATEMENT_BYTES: usize = 1536;
/// The alignment of that memory.
pub const OUTPUT_STATEMENT_ALIGNMENT: usize = 8;

/// The number of records in a reduction buffer: the default of LLVM 19 to 22, which the link step
/// also gives LLVM 23's kernels.
pub const REDUCTION_RECORD_COUNT: u32 = 1024;
