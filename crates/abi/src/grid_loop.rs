//! What the link step records about a kernel whose work is one loop over all threads of the grid.
//!
//! Such a kernel may have a *specialized entry* beside its own. That entry counts in 32 bits, divides
//! by multiplying, and usually has no loop. It takes [`LoopParameters`] after the kernel's parameters,
//! and is right only under the conditions in the record, which the host evaluates before each launch.

use bitflags::bitflags;

/// The suffix that turns a kernel's name into the name of its [`GridLoop`].
pub const GRID_LOOP_SUFFIX: &str = "_warpomp_grid_loop";
/// The suffix that turns a kernel's name into the name of its specialized entry.
pub const SPECIALIZED_ENTRY_SUFFIX: &str = "_warpomp_specialized";

/// The largest block that the host chooses for such a kernel if no clause specifies one.
pub const MAX_DEFAULT_BLOCK_SIZE: u32 = 256;
/// A block whose iterations weigh less than this in all takes longer to start than to run: a large
/// GPU starts about one block in a cycle, and moves about 1,500 bytes.
pub const MIN_BLOCK_WEIGHT: u64 = 2048;
/// The specialized entry's trip count, divisors and number of threads are below this.
pub const SPECIALIZED_COUNT_LIMIT: u64 = 1 << 31;
/// The length of [`LoopParameters::divisors`].
pub const MAX_DIVISOR_COUNT: usize = 5;

bitflags! {
    /// The shape of a kernel's loop.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    #[repr(transparent)]
    pub struct LoopFlags: u64 {
        /// An iteration has a loop, a call or many instructions.
        const LONG_ITERATIONS = 1 << 0;
        /// Each thread has work outside the loop, such as a reduction or the copy of an array.
        const THREAD_OVERHEAD = 1 << 1;
        /// The specialized entry has no loop, so the grid needs a thread for each iteration.
        const THREAD_PER_ITERATION = 1 << 2;
    }
}

/// The record of a loop. The [`Operation`]s follow it if the kernel has a specialized entry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct GridLoop {
    /// The loop's shape.
    pub flags: LoopFlags,
    /// An estimate of the bytes of memory traffic that take as long as one iteration.
    pub iteration_weight: u64,
    /// The kernel's parameters, counting the launch environment.
    pub parameter_count: u64,
}

macro_rules! declare_operators {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// What an [`Operation`] does. Arithmetic wraps, and has the meaning that it has in LLVM IR.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u8)]
        #[allow(missing_docs, reason = "the names say what the arithmetic operators do")]
        pub enum Operator {
            $($(#[$doc])* $name,)*
        }

        const OPERATORS: &[Operator] = &[$(Operator::$name,)*];
    };
}

declare_operators! {
    /// The immediate.
    Constant,
    /// The kernel parameter whose index is the immediate.
    Parameter,
    /// The field that the kernel would load through a parameter. The immediate has the parameter's
    /// index in its low 16 bits, and the field's offset in the next 16.
    Field,
    /// Zero-extends or truncates.
    Resize,
    SignExtend,
    Add,
    Subtract,
    Multiply,
    UnsignedDivide,
    SignedDivide,
    ShiftLeft,
    LogicalShiftRight,
    ArithmeticShiftRight,
    And,
    Or,
    Xor,
    Equal,
    UnsignedLess,
    SignedLess,
    Select,
    /// Declares that the operand must not be zero.
    Require,
    /// Declares that the block must be no larger than the operand, which is a `num_threads` clause.
    ThreadCount,
    /// Declares the operand as [`LoopParameters::trip_count`].
    TripCount,
    /// Declares the operand as the next of [`LoopParameters::divisors`].
    Divisor,
}

/// A step of the host's computation of [`LoopParameters`] from the kernel's parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operation {
    /// What it does.
    pub operator: Operator,
    /// The width of the result, from 1 to 64.
    pub bit_count: u8,
    /// The indices of earlier operations. Unused ones are zero.
    pub operands: [u16; 3],
    /// See [`Operator::Constant`] and [`Operator::Parameter`].
    pub immediate: u64,
}

impl Operation {
    /// The words that stand for it in an image.
    pub fn encode(self) -> [u64; 2] {
        let [first, second, third] = self.operands.map(u64::from);
        let head = self.operator as u64 | u64::from(self.bit_count) << 8;
        [
            head | first << 16 | second << 32 | third << 48,
            self.immediate,
        ]
    }

    /// The inverse of [`Operation::encode`].
    pub fn decode([head, immediate]: [u64; 2]) -> Option<Self> {
        Some(Self {
            operator: *OPERATORS.get(usize::from(head as u8))?,
            bit_count: Some((head >> 8) as u8).filter(|count| (1..=64).contains(count))?,
            operands: [16, 32, 48].map(|shift| (head >> shift) as u16),
            immediate,
        })
    }
}

/// A divisor of the loop's index. For `n` below [`SPECIALIZED_COUNT_LIMIT`], `n / value` is the high
/// word of `2 * n * multiplier`, shifted right by `shift`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
#[allow(missing_docs, reason = "the type's description defines the fields")]
pub struct Divisor {
    pub value: u32,
    pub multiplier: u32,
    pub shift: u32,
}

/// The last parameters of a specialized entry, each a 32-bit word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct LoopParameters {
    /// At least one.
    pub trip_count: u32,
    /// Those that the record does not declare are unused.
    pub divisors: [Divisor; MAX_DIVISOR_COUNT],
}
