//! Every constant that the model uses, with its source. Times are cycles at 1,980 MHz.
//!
//! `docs/cost-model.md` gives the sources in full.

/// The source of a constant, the most reliable first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// Accel-Sim's H100 configuration, which is fitted to microbenchmarks of an H100.
    AccelSim,
    /// Counted in the machine code that `ptxas` 13.0 writes for sm_90.
    MachineCode,
    /// QuickRunCUDA's microbenchmarks of a B300, the H100's successor.
    Blackwell,
    /// GPUMemManSurvey's measurements of CUDA's device heap on an RTX 2080 Ti.
    HeapSurvey,
    /// No measurement was found.
    Assumed,
}

/// One row of the table.
#[derive(Clone, Copy, Debug)]
pub struct Constant {
    /// The name of the Rust constant.
    pub name: &'static str,
    /// Its value.
    pub value: u64,
    /// The source of the value.
    pub source: Source,
    /// What the constant measures.
    pub description: &'static str,
}

macro_rules! table {
    ($($name:ident = $value:literal, $source:ident, $description:literal;)*) => {
        $(#[doc = $description] pub const $name: u64 = $value;)*

        /// All the constants.
        pub const TABLE: &[Constant] = &[$(Constant {
            name: stringify!($name), value: $value, source: Source::$source, description: $description
        }),*];
    };
}

table! {
    CLOCK_MHZ = 1980, AccelSim, "The multiprocessors' clock";
    LAUNCH = 3000, AccelSim, "An empty kernel";
    BLOCK_DISPATCH = 1, Assumed, "Between the starts of two blocks, device-wide";

    ALU = 4, AccelSim, "Latency of integer and single-precision arithmetic";
    FP64 = 8, AccelSim, "Latency of double-precision arithmetic";
    FP64_INTERVAL = 2, AccelSim, "Between two double-precision instructions of a scheduler";
    SFU = 23, AccelSim, "Latency of an approximation, conversion, bit count or special register";
    SFU_INTERVAL = 8, AccelSim, "Between two approximations, conversions or bit counts of a scheduler";
    MULTIPLY64_INSTRUCTIONS = 4, MachineCode, "Machine instructions in a 64-bit multiplication";
    DIVIDE32_INSTRUCTIONS = 19, MachineCode, "Machine instructions in a 32-bit integer division";
    DIVIDE32 = 115, MachineCode, "Its longest chain: three special-function and eleven integer instructions";
    DIVIDE64_INSTRUCTIONS = 76, MachineCode, "Machine instructions in a 64-bit integer division";
    DIVIDE64 = 280, MachineCode, "Its longest chain, the call included";
    FLOAT_DIVIDE32_INSTRUCTIONS = 10, MachineCode, "Machine instructions in a single-precision division";
    FLOAT_DIVIDE32 = 51, Blackwell, "Its latency";
    FLOAT_DIVIDE64_INSTRUCTIONS = 15, MachineCode, "Machine instructions in a double-precision division, eight of them double-precision";
    FLOAT_DIVIDE64 = 110, MachineCode, "Its longest chain";

    BRANCH = 15, Blackwell, "From a condition being known to the next instruction: an empty loop takes 23 per iteration";
    CALL = 20, Assumed, "A call, and also a return: about a taken branch";
    INDIRECT_CALL = 28, Blackwell, "Added when the callee comes from a register";
    SHUFFLE = 24, Blackwell, "Latency of a shuffle";
    VOTE = 8, Blackwell, "Latency of a vote or warp reduction";
    WARP_BARRIER = 3, Blackwell, "A warp barrier";
    BARRIER = 12, Blackwell, "A block barrier, after the last arrival";
    BARRIER_PER_WARP = 2, Blackwell, "Added for each warp that takes part";

    SHARED = 29, AccelSim, "Latency of shared memory";
    L1 = 41, AccelSim, "Latency of an L1 hit, and of local memory";
    L2 = 278, AccelSim, "Latency of an L2 hit, and of a global atomic";
    DRAM = 472, AccelSim, "Latency of an L2 miss";
    L1_BYTES = 262144, AccelSim, "L1 and shared memory of a multiprocessor together";
    L2_BYTES = 52428800, AccelSim, "Size of L2";
    SM_BYTES_PER_CYCLE = 64, Assumed, "Bandwidth between one multiprocessor and L2";
    L2_BYTES_PER_CYCLE = 4016, AccelSim, "Bandwidth of L2: 80 slices of 32 bytes at 3,106 MHz";
    DRAM_BYTES_PER_CYCLE = 1520, Assumed, "Bandwidth of DRAM: 90% of the rated 3.35 TB/s";

    SHARED_ATOMIC_CONFLICT = 2, Blackwell, "Each further lane of an integer atomic on one shared word";
    SHARED_ATOMIC_RETRY = 87, Blackwell, "Each lane of a floating-point or 64-bit atomic on one shared word, which is a loop";
    GLOBAL_ATOMIC_INTERVAL = 2, Blackwell, "Between two atomics on one global address: 1.24, rounded up";
    FENCE_BLOCK = 29, Blackwell, "A block-scope fence";
    FENCE_DEVICE = 282, Blackwell, "A device-scope fence, once earlier writes have reached L2";
    FENCE_SYSTEM = 2890, Blackwell, "A system-scope fence, likewise";

    MALLOC = 2900, HeapSurvey, "Each lane of a warp's `malloc`: 1.46 us";
    FREE = 550, HeapSurvey, "Each lane of a warp's `free`: 0.28 us";
    HEAP_INTERVAL = 170, HeapSurvey, "Between two heap calls, device-wide: 87 ns, the best rate at any thread count";
}
