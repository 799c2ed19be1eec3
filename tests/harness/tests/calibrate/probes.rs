//! One small kernel for each constant: a few lines of PTX, repeated in a loop.

use warpomp_cost::constants::*;

/// What one copy of a probe's body does, which says how to turn its cycles into a result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Work {
    /// The result is cycles for each.
    Operations(u32),
    /// The result is bytes in a cycle.
    Bytes(u32),
    /// The grid grows instead of the loop, and the result is cycles for each block.
    Blocks,
    /// The result is the whole launch.
    EmptyLaunch,
    /// It waits this long by the multiprocessor's clock, and the result is MHz.
    Cycles(u32),
}

#[derive(Clone, Copy)]
pub struct Probe {
    /// The constants that it measures.
    pub name: &'static str,
    /// The value that the table of constants predicts.
    pub expected: u64,
    body: &'static str,
    /// Copies of the body in the loop.
    pub copies: u32,
    pub work: Work,
    pub blocks: u32,
    pub threads: u32,
    /// The value of every word of memory, which is how far a load moves its pointer on.
    pub stride: u32,
}

/// A chain of dependent instructions in one warp, named for the sum of constants that it takes.
macro_rules! chain {
    ($expected:expr, $body:expr) => {
        Probe {
            name: stringify!($expected),
            expected: $expected,
            body: $body,
            copies: 32,
            work: Work::Operations(1),
            blocks: 1,
            threads: 32,
            stride: 0,
        }
    };
}

const FP64_CHAIN: &str = "fma.rn.f64 %d, %d, %d, %d;";
const SFU_CHAIN: &str = "rsqrt.approx.ftz.f32 %f, %f;";
const CHASE: &str = "ld.global.u32 %r, [%p]; mad.wide.u32 %p, %r, 1, %p;";
const CHASE_IN_L2: &str = "ld.relaxed.gpu.global.u32 %r, [%p]; mad.wide.u32 %p, %r, 1, %p;";
/// Every thread reads 16 bytes of its own, past L1, and then moves on by the stride.
const STREAM: &str = "ld.volatile.global.v4.u32 {%r, %v1, %v2, %v3}, [%element]; \
                      add.u32 %sum, %sum, %r; add.u64 %element, %element, %stride;";
const HEAP: &str = "{ .param .b64 size; .param .b64 block; st.param.b64 [size], 16; \
                    call.uni (block), malloc, (size); ld.param.b64 %q, [block]; } \
                    { .param .b64 block; st.param.b64 [block], %q; call.uni free, (block); }";
const INDIRECT: &str = "call %callee, (), prototype;";
const WAIT: &str = "{ .reg .u64 %end, %now; mov.u64 %end, %clock64; add.u64 %end, %end, 100000; \
                    wait: mov.u64 %now, %clock64; setp.lt.u64 %c, %now, %end; @%c bra wait; }";

pub fn list_probes(simulated: bool) -> Vec<Probe> {
    let one_sm = |probe| Probe {
        threads: 1024,
        work: Work::Operations(8),
        ..probe
    };
    let stream = |blocks: u32, probe| Probe {
        blocks,
        threads: 1024,
        copies: 8,
        work: Work::Bytes(blocks * 1024 * 16),
        ..probe
    };
    let clock = Probe {
        copies: 1,
        work: Work::Cycles(100_000),
        ..chain!(CLOCK_MHZ, WAIT)
    };
    let probes = [
        Probe {
            copies: 0,
            work: Work::EmptyLaunch,
            ..chain!(LAUNCH, "ret;")
        },
        Probe {
            copies: 0,
            work: Work::Blocks,
            ..chain!(BLOCK_DISPATCH, "ret;")
        },
        chain!(ALU, "fma.rn.f32 %f, %f, %f, %f;"),
        chain!(FP64, FP64_CHAIN),
        one_sm(chain!(FP64_INTERVAL, FP64_CHAIN)),
        chain!(SFU, SFU_CHAIN),
        one_sm(chain!(SFU_INTERVAL, SFU_CHAIN)),
        chain!(DIVIDE32, "div.u32 %one, 2000000011, %one;"),
        chain!(DIVIDE64, "div.u64 %q, 9000000000000000011, %q;"),
        chain!(FLOAT_DIVIDE32, "div.rn.f32 %f, 3.0, %f;"),
        chain!(FLOAT_DIVIDE64, "div.rn.f64 %d, 3.0, %d;"),
        Probe {
            copies: 1,
            ..chain!(BRANCH + 2 * ALU, "mad.lo.u32 %r, %r, %r, 1;")
        },
        chain!(2 * CALL + INDIRECT_CALL, INDIRECT),
        chain!(SHUFFLE, "shfl.sync.bfly.b32 %tid_x, %tid_x, 1, 31, -1;"),
        chain!(
            VOTE + ALU,
            "setp.gt.u32 %c, %r, %tid_x; vote.sync.ballot.b32 %r, %c, -1;"
        ),
        Probe {
            threads: 128,
            ..chain!(BARRIER + 4 * BARRIER_PER_WARP, "bar.sync 0;")
        },
        Probe {
            threads: 1024,
            ..chain!(BARRIER + 32 * BARRIER_PER_WARP, "bar.sync 0;")
        },
        chain!(SHARED, "ld.volatile.shared.u32 %word, [%word];"),
        chain!(L1 + ALU, CHASE),
        chain!(L2 + ALU, CHASE_IN_L2),
        Probe {
            stride: 512,
            ..chain!(DRAM + ALU, CHASE)
        },
        stream(1, chain!(SM_BYTES_PER_CYCLE, STREAM)),
        stream(132, chain!(L2_BYTES_PER_CYCLE, STREAM)),
        Probe {
            stride: 132 * 1024 * 16,
            ..stream(132, chain!(DRAM_BYTES_PER_CYCLE, STREAM))
        },
        chain!(
            SHARED + 31 * SHARED_ATOMIC_CONFLICT,
            "atom.shared.exch.b32 %r, [%word], %r;"
        ),
        Probe {
            work: Work::Operations(32),
            ..chain!(SHARED_ATOMIC_RETRY, "atom.shared.add.f32 %f, [%word], %f;")
        },
        Probe {
            blocks: 132,
            work: Work::Operations(132 * 32),
            ..chain!(GLOBAL_ATOMIC_INTERVAL, "red.global.add.f32 [%p], %f;")
        },
        chain!(FENCE_BLOCK, "fence.acq_rel.cta;"),
        chain!(FENCE_DEVICE, "fence.acq_rel.gpu;"),
        chain!(FENCE_SYSTEM, "fence.acq_rel.sys;"),
        Probe {
            copies: 1,
            work: Work::Operations(32),
            ..chain!(MALLOC + FREE, HEAP)
        },
        Probe {
            copies: 1,
            blocks: 132,
            threads: 128,
            work: Work::Operations(2 * 132 * 128),
            ..chain!(HEAP_INTERVAL, HEAP)
        },
    ];
    // The simulator's clock counts nothing that the model uses.
    (!simulated)
        .then_some(clock)
        .into_iter()
        .chain(probes)
        .collect()
}

impl Probe {
    /// Loop iterations in the short launch. A GPU needs enough to outlast its timer's jitter.
    pub fn iterations(&self, simulated: bool) -> u32 {
        match (self.work, simulated) {
            (Work::Blocks, true) => 10_000,
            (Work::Blocks, false) => 1_000_000,
            (_, true) if self.blocks > 1 => 2,
            (_, true) => 50,
            _ if self.body == HEAP || self.stride > 1 << 20 => 32,
            _ if self.copies == 1 && self.work == Work::Operations(1) => 100_000,
            _ => 2000,
        }
    }

    /// The memory that it touches.
    pub fn get_memory_bytes(&self, iterations: u32) -> usize {
        let strides = self.stride as usize * (iterations * self.copies) as usize;
        strides + 16 * (self.blocks * self.threads + 2) as usize
    }

    pub fn emit_ptx(&self) -> String {
        let (prologue, body) = match self.copies {
            0 => (self.body, String::new()),
            copies => ("", format!("{}\n", self.body).repeat(copies as usize)),
        };
        include_str!("probe.ptx")
            .replace("PROLOGUE", prologue)
            .replace("STRIDE", &self.stride.to_string())
            .replace("BODY", &body)
    }
}
