//! PTX special registers.

/// Declares a safe reader for each register.
macro_rules! special_registers {
    ($($(#[$doc:meta])* $visibility:vis $name:ident: $type:ty = $intrinsic:literal;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        $visibility fn $name() -> $type {
            unsafe extern "C" {
                #[link_name = $intrinsic]
                safe fn read() -> $type;
            }
            read()
        }
    )*};
}

special_registers! {
    /// This thread's index in its block, along x.
    pub get_thread_id: u32 = "llvm.nvvm.read.ptx.sreg.tid.x";
    get_thread_id_y: u32 = "llvm.nvvm.read.ptx.sreg.tid.y";
    get_thread_id_z: u32 = "llvm.nvvm.read.ptx.sreg.tid.z";
    /// The block's extent along x.
    pub get_block_size: u32 = "llvm.nvvm.read.ptx.sreg.ntid.x";
    get_block_size_y: u32 = "llvm.nvvm.read.ptx.sreg.ntid.y";
    get_block_size_z: u32 = "llvm.nvvm.read.ptx.sreg.ntid.z";
    /// This block's index in the grid, along x.
    pub get_block_id: u32 = "llvm.nvvm.read.ptx.sreg.ctaid.x";
    get_block_id_y: u32 = "llvm.nvvm.read.ptx.sreg.ctaid.y";
    get_block_id_z: u32 = "llvm.nvvm.read.ptx.sreg.ctaid.z";
    /// The grid's extent along x.
    pub get_grid_size: u32 = "llvm.nvvm.read.ptx.sreg.nctaid.x";
    get_grid_size_y: u32 = "llvm.nvvm.read.ptx.sreg.nctaid.y";
    get_grid_size_z: u32 = "llvm.nvvm.read.ptx.sreg.nctaid.z";
    /// `%gridid`: distinguishes this launch from the others of its context.
    pub get_grid_id: u32 = "llvm.nvvm.read.ptx.sreg.gridid";
    /// The multiprocessor that runs this thread. A hint only: preemption can change it.
    pub get_sm_id: u32 = "llvm.nvvm.read.ptx.sreg.smid";
    /// This warp's slot in its multiprocessor. A hint only: preemption can change it.
    pub get_warp_id_in_sm: u32 = "llvm.nvvm.read.ptx.sreg.warpid";
    /// The device's clock, in nanoseconds.
    pub get_global_timer: u64 = "llvm.nvvm.read.ptx.sreg.globaltimer";
}

/// The maximum number of threads in a block.
pub const MAX_THREADS_PER_BLOCK: usize = warpomp_abi::limits::MAX_THREADS_PER_BLOCK as usize;

/// This thread's index in its block, as x, y and z.
#[inline(always)]
pub fn get_thread_id_3d() -> [u32; 3] {
    [get_thread_id(), get_thread_id_y(), get_thread_id_z()]
}

/// The block's extent, as x, y and z.
#[inline(always)]
pub fn get_block_size_3d() -> [u32; 3] {
    [get_block_size(), get_block_size_y(), get_block_size_z()]
}

/// This block's index in the grid, as x, y and z.
#[inline(always)]
pub fn get_block_id_3d() -> [u32; 3] {
    [get_block_id(), get_block_id_y(), get_block_id_z()]
}

/// The grid's extent, as x, y and z.
#[inline(always)]
pub fn get_grid_size_3d() -> [u32; 3] {
    [get_grid_size(), get_grid_size_y(), get_grid_size_z()]
}

/// This thread's index in a block of any shape, in the order that forms warps.
#[inline(always)]
pub fn get_linear_thread_id() -> u32 {
    let row = get_thread_id_z() * get_block_size_y() + get_thread_id_y();
    row * get_block_size() + get_thread_id()
}

/// The number of threads in a block of any shape.
#[inline(always)]
pub fn get_total_block_size() -> u32 {
    get_block_size() * get_block_size_y() * get_block_size_z()
}
