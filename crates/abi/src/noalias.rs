//! A kernel's *noalias entry*: a copy that assumes what `restrict` would promise.
//!
//! clang drops `restrict` from a kernel's parameters, and few programs have it. But the host runtime
//! knows which mapping each pointer belongs to, so it checks the entry's [`Condition`]s before each
//! launch. It also passes what the kernel would load from descriptors and mapped structs, as one 64-bit
//! parameter each, after those of the entry that was copied.

/// The suffix that turns an entry's name into the name of its noalias entry.
pub const NOALIAS_ENTRY_SUFFIX: &str = "_warpomp_noalias";
/// The suffix that turns an entry's name into the name of the conditions of its noalias entry.
pub const NOALIAS_CONDITIONS_SUFFIX: &str = "_warpomp_noalias_conditions";
/// The length of a [`Kind::Bias`]'s factors.
pub const MAX_FACTOR_COUNT: usize = 4;

/// What a [`Condition`] requires. No mapping that a written pointer belongs to may be that of another
/// pointer in the list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The kernel accesses memory through the parameter itself. The offset is zero.
    Parameter {
        /// Whether it stores through it.
        is_written: bool,
    },
    /// The field is a pointer through which the kernel accesses memory. The entry takes its value.
    Pointer {
        /// Whether it stores through it.
        is_written: bool,
    },
    /// The entry takes the field's value.
    Value {
        /// At most 8.
        byte_count: u8,
    },
    /// The 64-bit field, which is an array's stride, has this value.
    Constant(u64),
    /// The 64-bit field is a lower bound, which the entry takes for zero. Its product with `scale` and
    /// the fields at `factors` is added to the value that the entry took last, which is the array's address.
    Bias {
        /// A number of bytes.
        scale: i64,
        /// The offsets of 64-bit fields. Zero stands for none.
        factors: [u16; MAX_FACTOR_COUNT],
    },
}

/// A condition on a kernel's parameter, or on a field of the memory that it points to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Condition {
    /// The parameter's index, counting the launch environment.
    pub parameter: u16,
    /// The field's offset in bytes.
    pub offset: u16,
    /// What it requires.
    pub kind: Kind,
}

impl Condition {
    /// Whether the noalias entry has a parameter for it.
    pub fn is_passed(self) -> bool {
        matches!(self.kind, Kind::Pointer { .. } | Kind::Value { .. })
    }

    /// The words that stand for it in an image.
    pub fn encode(self) -> [u64; 3] {
        let (tag, operand, factors) = match self.kind {
            Kind::Parameter { is_written } => (1, is_written.into(), [0; MAX_FACTOR_COUNT]),
            Kind::Pointer { is_written } => (2, is_written.into(), [0; MAX_FACTOR_COUNT]),
            Kind::Value { byte_count } => (3, byte_count.into(), [0; MAX_FACTOR_COUNT]),
            Kind::Constant(value) => (4, value, [0; MAX_FACTOR_COUNT]),
            Kind::Bias { scale, factors } => (5, scale as u64, factors),
        };
        let pack = |fields: [u16; 4]| {
            let fields = fields.into_iter().rev();
            fields.fold(0, |word, field| word << 16 | u64::from(field))
        };
        [
            pack([tag, self.parameter, self.offset, 0]),
            operand,
            pack(factors),
        ]
    }

    /// The inverse of [`Condition::encode`].
    pub fn decode([head, operand, factors]: [u64; 3]) -> Option<Self> {
        let unpack = |word: u64| [0, 16, 32, 48].map(|shift| (word >> shift) as u16);
        let ([tag, parameter, offset, _], is_written) = (unpack(head), operand != 0);
        let kind = match tag {
            1 => Kind::Parameter { is_written },
            2 => Kind::Pointer { is_written },
            3 if operand <= 8 => Kind::Value {
                byte_count: operand as u8,
            },
            4 => Kind::Constant(operand),
            5 => Kind::Bias {
                scale: operand as i64,
                factors: unpack(factors),
            },
            _ => return None,
        };
        Some(Self {
            parameter,
            offset,
            kind,
        })
    }
}
