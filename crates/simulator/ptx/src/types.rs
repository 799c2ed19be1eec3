//! PTX's fundamental types.

/// A type such as `.u32` or `.f16x2`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    /// How the bits are read.
    pub kind: Kind,
    /// The width of one element: 1 for a predicate.
    pub bits: u8,
    /// Whether two elements share a register.
    pub paired: bool,
}

/// How a type's bits are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `.b8` to `.b128`.
    Bits,
    /// `.u8` to `.u64`.
    Unsigned,
    /// `.s8` to `.s64`.
    Signed,
    /// `.f16`, `.f32` or `.f64`.
    Float,
    /// `.bf16`.
    BrainFloat,
    /// `.pred`.
    Predicate,
}

impl Type {
    /// A type of one element.
    pub const fn new(kind: Kind, bits: u8) -> Self {
        Self {
            kind,
            bits,
            paired: false,
        }
    }

    /// Reads a type's name, given without its dot.
    pub fn parse(name: &str) -> Option<Self> {
        let (element, paired) = name
            .strip_suffix("x2")
            .map_or((name, false), |one| (one, true));
        let (kind, bits) =
            match element.split_at(element.find(|c: char| c.is_ascii_digit()).unwrap_or(0)) {
                ("", "pred") => (Kind::Predicate, 1),
                ("b", "128") => (Kind::Bits, 128),
                ("bf", "16") => (Kind::BrainFloat, 16),
                ("f", bits @ ("16" | "32" | "64")) => (Kind::Float, bits.parse().ok()?),
                ("b", bits @ ("8" | "16" | "32" | "64")) => (Kind::Bits, bits.parse().ok()?),
                ("u", bits @ ("8" | "16" | "32" | "64")) => (Kind::Unsigned, bits.parse().ok()?),
                ("s", bits @ ("8" | "16" | "32" | "64")) => (Kind::Signed, bits.parse().ok()?),
                _ => return None,
            };
        (!paired || bits == 16).then_some(Self { kind, bits, paired })
    }

    /// The bytes that a value takes in memory.
    pub const fn bytes(self) -> u32 {
        (self.bits as u32).div_ceil(8) << self.paired as u32
    }

    /// Whether it is a floating-point type.
    pub const fn is_float(self) -> bool {
        matches!(self.kind, Kind::Float | Kind::BrainFloat)
    }
}
