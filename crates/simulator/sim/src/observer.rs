//! A view of a launch, instruction by instruction, for tools such as a cost model.

/// A warp of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WarpId {
    /// The block's linear index in the grid.
    pub block: u64,
    /// The warp's index in the block.
    pub warp: u32,
}

/// Receives the events of one launch. Blocks that are resident together interleave.
#[allow(unused_variables)]
pub trait Observer {
    /// When the warp is next free. Without a seed, the warp of a block with the least clock runs
    /// next, and yields before each atomic operation.
    fn get_clock(&self, warp: WarpId) -> u64 {
        0
    }

    /// A block is admitted.
    fn on_block_started(&mut self, block: u64) {}

    /// A block's last thread has exited.
    fn on_block_ended(&mut self, block: u64) {}

    /// Lanes of a warp ran an instruction. One that waits is reported on arrival.
    fn on_step(&mut self, step: &Step<'_>) {}

    /// A block barrier completed. Bit `w` of `arrived` is set if warp `w` arrived, and of
    /// `released` if it also waited.
    fn on_barrier_completed(&mut self, block: u64, id: u32, arrived: u32, released: u32) {}

    /// `lanes` completed a shuffle, vote, match, `redux` or warp barrier.
    fn on_collective_completed(&mut self, warp: WarpId, lanes: u32) {}

    /// The last step polled memory and read the same value as before, so `lanes` yield.
    fn on_poll_repeated(&mut self, warp: WarpId, lanes: u32) {}
}

/// One warp instruction.
#[derive(Clone, Copy, Debug)]
pub struct Step<'a> {
    /// The warp that executed it.
    pub warp: WarpId,
    /// Identifies the instruction within its module.
    pub pc: u32,
    /// The lanes that took part. It is empty if the guard predicate held in none.
    pub lanes: u32,

    /// What kind of work it is.
    pub class: Class,
    /// Registers read, the guard included. The numbers are small and dense, and are private to
    /// the warp; a callee's lie above its caller's.
    pub reads: &'a [u32],
    /// Registers written. A call copies `reads[i]` to `writes[i]`, and so does a return.
    pub writes: &'a [u32],
    /// The memory it touched.
    pub access: Option<Access<'a>>,
}

/// The kind of work that an instruction does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    /// A copy, a call's argument or result, `cvta`, or a change of integer width.
    Move,
    /// A read of a kernel parameter.
    Param,
    /// A read of a special register such as `%tid.x`, or `activemask`.
    Special,
    /// Integer or predicate arithmetic, logic, comparison or selection.
    Integer {
        /// Operand width.
        bits: u8,
    },
    /// Integer `mul` or `mad`.
    Multiply {
        /// Operand width.
        bits: u8,
    },
    /// Integer `div` or `rem`.
    Divide {
        /// Operand width.
        bits: u8,
    },
    /// `popc`, `clz`, `brev`, `bfind` or `fns`.
    BitCount,
    /// Floating-point add, multiply, `fma`, comparison, minimum, maximum or sign change.
    Float {
        /// Operand width.
        bits: u8,
    },
    /// Correctly rounded `div`, `rcp` or `sqrt`.
    FloatDivide {
        /// Operand width.
        bits: u8,
    },
    /// An approximation such as `ex2.approx` or `div.full`.
    Approximate,
    /// A conversion to or from floating point.
    Convert {
        /// The wider of the two types.
        bits: u8,
    },
    /// `ld`.
    Load,
    /// `st`.
    Store,
    /// `atom`, `red` (which writes no register) or an `mbarrier` operation.
    Atomic(AtomicKind),
    /// `fence` or `membar`.
    Fence(Order, Scope),
    /// `bra` or `brx.idx`.
    Branch,
    /// A call of a function of the module.
    Call {
        /// Whether the callee comes from a register.
        indirect: bool,
    },
    /// `ret` from a function.
    Return,
    /// `exit`, `trap` or `ret` from the kernel.
    Exit,
    /// Arrival at a block barrier.
    Barrier,
    /// `shfl.sync`.
    Shuffle,
    /// `vote.sync`, `match.sync`, `redux.sync` or `elect.sync`.
    Vote,
    /// `bar.warp.sync`.
    WarpBarrier,
    /// `nanosleep`.
    Sleep {
        /// The first lane's operand.
        nanoseconds: u32,
    },
    /// A call of `malloc`.
    Malloc,
    /// A call of `free`.
    Free,
    /// A call of `vprintf`.
    Print,
}

/// What an atomic operation does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicKind {
    /// Integer arithmetic or logic.
    Integer,
    /// Floating-point addition.
    Float,
    /// `exch`.
    Exchange,
    /// `cas`.
    CompareAndSwap,
    /// An arrival at an `mbarrier`, or a test of one.
    Mbarrier,
}

/// The memory that one warp instruction touched. A generic access can span spaces.
#[derive(Clone, Copy, Debug)]
pub struct Access<'a> {
    /// Per lane: a device address, or an offset into the block's shared or the thread's local memory.
    pub addresses: &'a [u64; 32],
    /// Bytes per lane.
    pub bytes: u32,
    /// Lanes that touched global memory.
    pub global: u32,
    /// Lanes that touched shared memory.
    pub shared: u32,
    /// Lanes that touched local memory.
    pub local: u32,
    /// Lanes that read `.const` or kernel parameter memory.
    pub constant: u32,
    /// Lanes whose write changed memory. A failed compare-and-swap does not.
    pub changed: u32,
    /// Its ordering. `.volatile` counts as relaxed at system scope.
    pub order: Order,
    /// Its scope, unless it is weak.
    pub scope: Scope,
}

/// The ordering of an access or fence in PTX's memory model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    /// A plain access.
    Weak,
    /// `.relaxed`.
    Relaxed,
    /// `.acquire`.
    Acquire,
    /// `.release`.
    Release,
    /// `.acq_rel`.
    AcqRel,
    /// `fence.sc` and `membar`.
    SeqCst,
}

/// The threads with which an operation can synchronise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    /// `.cta`, and `.cluster`, since a cluster is one block.
    Block,
    /// `.gpu`.
    Device,
    /// `.sys`.
    System,
}
