//! What the link step records in an image for the host runtime.

/// The suffix that turns a kernel's name into the name of its [`KernelProperties`].
pub const KERNEL_PROPERTIES_SUFFIX: &str = "_warpomp_properties";

/// Facts that the link step has proved about a kernel. The default value is true of every kernel
/// that does not use the pool, and stands for a missing record.
///
/// Bit `n` of a mask describes the kernel's parameter `n`, where the launch environment is
/// parameter 0, also in a kernel of LLVM 23, which has it last.
/// Parameters from index 64 on have no bit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct KernelProperties {
    /// Pointers to a reduction's original variable, which only the thread that completes the
    /// reduction accesses, with plain loads and stores. Such a variable may be in host memory.
    pub reduction_results: u64,
    /// Pointers that the kernel neither stores through nor captures. It may still store through a
    /// pointer that it loads from that memory.
    pub read_only: u64,
    /// One if the kernel can reach [`DATA_SHARING_POOL_SYMBOL`], else zero.
    pub uses_data_sharing_pool: u64,
    /// The index of the parameter whose low 32 bits are the `num_threads` of all the kernel's regions, or
    /// zero. Without a `thread_limit` clause, that is the best size for a block.
    pub team_size_parameter: u64,
}

/// The suffix that turns a kernel's name into the name of its [`SharedScalars`], which few have.
pub const SHARED_SCALARS_SUFFIX: &str = "_warpomp_shared_scalars";

/// The by-value parameters that a kernel's threads share if they are implicitly firstprivate, as
/// masks like those of [`KernelProperties`]. A 64-bit value for each candidate follows, in the order
/// of the parameters. The host writes all before each launch, so launches must not overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct SharedScalars {
    /// The parameters that the kernel can share.
    pub candidates: u64,
    /// The candidates for which the kernel must use the value here, not a copy of its parameter.
    pub shared: u64,
}

/// The name of an image's [`DataSharingPool`].
pub const DATA_SHARING_POOL_SYMBOL: &str = "__warpomp_data_sharing_pool";

/// The size of a chunk: what one warp's data-sharing stack can hold beyond shared memory.
pub const DATA_SHARING_CHUNK_BYTES: u32 = 20 * 1024;
/// The alignment of a chunk in the pool.
pub const DATA_SHARING_CHUNK_ALIGNMENT: u32 = 128;
/// More than the resident warps of any supported GPU: 8,448 on an H100.
pub const MAX_DATA_SHARING_CHUNKS: u32 = 10_240;

/// Global memory for the data-sharing stacks of an image. The host may replace it whenever no
/// kernel that uses it is running. While `chunk_count` is zero, chunks come from the device heap.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct DataSharingPool<Address = u64> {
    /// The device address of `chunk_count` uninitialised chunks.
    pub chunks: Address,
    /// At least the number of resident warps of the running kernels that use the pool, and at most
    /// [`MAX_DATA_SHARING_CHUNKS`].
    pub chunk_count: u64,
}
