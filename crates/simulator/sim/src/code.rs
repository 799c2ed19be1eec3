//! Decoded instructions: what the loader makes and the executor runs.

use crate::alu::{Compute, Int, OpSemantics};
use crate::{Class, Order, Scope};
use std::ops::Range;
use warpomp_ptx::Space;

/// An operand: a slot of the current frame, or an entry of the module's constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reg(u32);

impl Reg {
    const CONSTANT: u32 = 1 << 31;
    /// The constant 0, which fills unused sources.
    pub const ZERO: Self = Self::constant(0);
    /// Receives unused results, and fills unused destinations.
    pub const SINK: Self = Self(2);
    /// The first slot after the two that link a frame to its caller, and the sink.
    pub const FIRST_FREE: u32 = 3;

    pub const fn slot(slot: u32) -> Self {
        Self(slot)
    }

    pub const fn constant(index: u32) -> Self {
        Self(index | Self::CONSTANT)
    }

    pub const fn is_constant(self) -> bool {
        self.0 & Self::CONSTANT != 0
    }

    /// Whether it is a register of the program: neither a constant nor the sink.
    pub const fn is_variable(self) -> bool {
        !self.is_constant() && self.0 >= Self::FIRST_FREE
    }

    pub const fn index(self) -> usize {
        (self.0 & !Self::CONSTANT) as usize
    }
}

pub(crate) struct Instr {
    pub op: Op,
    /// The predicate after `@`, and whether it is negated.
    pub guard: Option<(Reg, bool)>,
    pub dst: [Reg; 4],
    pub src: [Reg; 5],
    pub class: Class,
    /// False for the extra steps into which one PTX instruction was split.
    pub counted: bool,
    /// The PTX line, or 0 inside a function that the driver supplies.
    pub line: u32,
    /// The file number and line of the last `.loc`.
    pub source: (u32, u32),
}

impl Instr {
    /// An uncounted, unguarded instruction that has no line.
    pub fn new(op: Op, class: Class, dst: &[Reg], src: &[Reg]) -> Self {
        let mut instr = Self {
            op,
            guard: None,
            dst: [Reg::SINK; 4],
            src: [Reg::ZERO; 5],
            class,
            counted: false,
            line: 0,
            source: (0, 0),
        };
        instr.dst[..dst.len()].copy_from_slice(dst);
        instr.src[..src.len()].copy_from_slice(src);
        instr
    }

    /// The registers that it reads, excluding its guard. `ret` reads the function's `result_slots`.
    pub fn operands(&self, result_slots: u32) -> impl Iterator<Item = Reg> {
        let (arguments, returned) = match &self.op {
            Op::Call(site) => (&site.arguments[..], 0),
            Op::Return => (&[][..], result_slots),
            _ => (&[][..], 0),
        };
        let named = self.src.iter().chain(arguments).copied();
        named
            .filter(|register| register.is_variable())
            .chain((Reg::FIRST_FREE..Reg::FIRST_FREE + returned).map(Reg::slot))
    }

    /// The registers that it writes.
    pub fn results(&self) -> impl Iterator<Item = Reg> {
        let results = match &self.op {
            Op::Call(site) => &site.results[..],
            _ => &self.dst,
        };
        results
            .iter()
            .copied()
            .filter(|result| result.is_variable())
    }

    /// Its jump targets.
    pub fn jump_targets(&self) -> &[u32] {
        match &self.op {
            Op::Branch(target) => std::slice::from_ref(target),
            Op::Switch(targets) => targets,
            _ => &[],
        }
    }

    /// Its jump targets, for relocation.
    pub fn jump_targets_mut(&mut self) -> &mut [u32] {
        match &mut self.op {
            Op::Branch(target) => std::slice::from_mut(target),
            Op::Switch(targets) => targets,
            _ => &mut [],
        }
    }

    /// Whether it ends a basic block.
    pub fn transfers_control(&self) -> bool {
        matches!(
            self.op,
            Op::Branch(_) | Op::Switch(_) | Op::Return | Op::Exit | Op::Trap
        )
    }
}

/// A plain tag keeps dispatch to one load.
#[repr(u8)]
pub(crate) enum Op {
    /// `dst[0]` is a function of `src[..4]`.
    Compute {
        function: Box<dyn Compute>,
        semantics: OpSemantics,
    },
    Special(Special),
    /// Reads a kernel parameter at a known offset.
    Param {
        offset: u32,
        element: Int,
    },
    /// The local address of the frame's variable at this offset.
    LocalAddress(u32),
    /// `cvta.local`, or `cvta.to.local`.
    LocalWindow {
        to_generic: bool,
    },
    /// `alloca`, with its alignment.
    Alloca(u32),
    StackSave,
    StackRestore,
    /// `dst` = memory at `src[0]`.
    Load(Memory),
    /// Memory at `src[0]` = `src[1..]`.
    Store(Memory),
    /// `dst[i]` = element `i`, which becomes a function of itself, `src[1 + i]` and `src[2 + i]`.
    Atomic(Memory, Box<dyn Compute>),
    /// Exchanges 128 bits for `src[1..3]`, or with `compare` only if they equal `src[3..5]`.
    WideAtomic {
        memory: Memory,
        compare: bool,
    },
    Fence(Order, Scope),
    Branch(u32),
    /// `brx.idx` on `src[0]`.
    Switch(Box<[u32]>),
    Call(Box<CallSite>),
    Return,
    Exit,
    Trap,
    Sleep,
    /// `src` holds the barrier's number, its thread count and the predicate to reduce.
    Barrier(Barrier),
    /// `src[0]` is the member mask.
    Collective(Collective),
    Builtin(Builtin),
}

/// The shape of a memory access.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Memory {
    /// `None` for a generic address.
    pub space: Option<Space>,
    pub offset: i64,
    pub element: Int,
    pub count: u8,
    pub order: Order,
    pub scope: Scope,
    /// Whether it is an `atom`, a `red`, or a load or store with a memory order, which `.volatile` is not.
    pub is_atomic: bool,
    /// Whether it is the initial load of a compare-and-swap loop. Compilers use a plain load, of
    /// the whole word around a narrower variable, since the loop validates the value.
    pub is_cas_initial_load: bool,
}

impl Memory {
    /// A plain access to one element.
    pub fn plain(space: Option<Space>, offset: i64, element: Int) -> Self {
        Self {
            space,
            offset,
            element,
            count: 1,
            order: Order::Weak,
            scope: Scope::System,
            is_atomic: false,
            is_cas_initial_load: false,
        }
    }

    pub fn bytes(&self) -> u64 {
        self.element.bytes() * u64::from(self.count)
    }
}

pub(crate) struct CallSite {
    /// `None` if `src[0]` holds the callee's address.
    pub callee: Option<u32>,
    /// The arguments, eight bytes to a register.
    pub arguments: Vec<Reg>,
    pub results: Vec<Reg>,
    /// The size of the calling function's frame.
    pub caller_slots: u32,
    /// The size of its `.local` variables.
    pub caller_local_bytes: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Barrier {
    pub aligned: bool,
    pub has_count: bool,
    /// False for `bar.arrive`.
    pub waits: bool,
    pub reduction: Option<BarrierReduction>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BarrierReduction {
    Count,
    All,
    Any,
}

/// An operation that synchronizes the lanes of a mask. Only equal operations match each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Collective {
    Barrier,
    Shuffle(Shuffle),
    Vote(Vote),
    Match { all: bool, bits: u8 },
    Reduce(Reduce, Int),
    Elect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Vote {
    All,
    Any,
    Uniform,
    Ballot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reduce {
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
}

/// The body of a function that no PTX text defines.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Builtin {
    Malloc,
    Free,
    Printf,
    AssertFail,
    /// An undefined function, which is an error only if it is called.
    Missing,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Special {
    Constant(u32),
    Thread(u8),
    BlockSize(u8),
    Block(u8),
    GridSize(u8),
    /// The number of the launch.
    Grid,
    Lane,
    Warp,
    Multiprocessor,
    /// The lanes below, at and above one's own, as chosen by bits 0, 1 and 2.
    LaneMask(u8),
    ActiveMask,
    DynamicSharedBytes,
    TotalSharedBytes,
    /// The cycle count, shifted right by `shift`.
    Clock {
        shift: u8,
    },
    /// The nanoseconds since 1970, shifted right by `shift`.
    GlobalTimer {
        shift: u8,
    },
}

/// The basic blocks of `code`, whose first instruction has the pc `entry`.
pub(crate) fn find_basic_blocks(code: &[Instr], entry: u32) -> Vec<Range<usize>> {
    let mut starts = vec![0, code.len()];
    for (at, instr) in code.iter().enumerate() {
        if instr.transfers_control() {
            starts.push(at + 1);
            starts.extend(
                instr
                    .jump_targets()
                    .iter()
                    .map(|target| (target - entry) as usize),
            );
        }
    }
    starts.sort_unstable();
    starts.dedup();
    starts.windows(2).map(|pair| pair[0]..pair[1]).collect()
}

pub(crate) fn falls_through(last: &Instr) -> bool {
    last.guard.is_some() || !last.transfers_control()
}
