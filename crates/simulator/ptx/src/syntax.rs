//! The syntax tree. Names borrow from the text.

use crate::Type;
use std::ops::Range;

/// One PTX module.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Module<'a> {
    /// The operand of `.version`, such as `8.0`.
    pub version: &'a str,
    /// The architecture in `.target`, such as `sm_90`.
    pub target: &'a str,
    /// Module-level variables.
    pub variables: Vec<Variable<'a>>,
    /// Declarations and definitions, in order. A function can appear as both.
    pub functions: Vec<Function<'a>>,
    /// Each `.alias`: the new name, then the function that it aliases.
    pub aliases: Vec<(&'a str, &'a str)>,
    /// Each `.file`: its number and path.
    pub files: Vec<(u32, String)>,
}

/// The linkage of a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    /// Visible only in its own module.
    Internal,
    /// Defined in another module.
    Extern,
    /// Visible in every module, unless another defines it too: `.weak` and `.common`.
    Weak,
    /// Visible in every module.
    Visible,
}

/// A state space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Space {
    Reg,
    Param,
    Local,
    Shared,
    Global,
    Const,
}

impl Space {
    /// Reads a space's name, given without its dot.
    pub fn parse(name: &str) -> Option<Self> {
        Some(match name {
            "reg" => Self::Reg,
            "param" | "param::entry" | "param::func" => Self::Param,
            "local" => Self::Local,
            "shared" | "shared::cta" | "shared::cluster" => Self::Shared,
            "global" => Self::Global,
            "const" => Self::Const,
            _ => return None,
        })
    }
}

/// A variable, parameter or register.
#[derive(Clone, Debug, PartialEq)]
pub struct Variable<'a> {
    /// The line that declares it.
    pub line: u32,
    /// Its name, or the prefix of its names if it has a `range`.
    pub name: &'a str,
    /// Its linkage.
    pub linkage: Linkage,
    /// Its state space.
    pub space: Space,
    /// The type of an element.
    pub ty: Type,
    /// A power of two.
    pub align: u32,
    /// Its size: 0 for an array of unknown length.
    pub bytes: u64,
    /// `N` of `%r<N>`, which declares `%r0` to `%r(N-1)`.
    pub range: Option<u32>,
    /// Its first bytes. The rest are zero.
    pub initial: Vec<u8>,
    /// The addresses among those bytes.
    pub relocations: Vec<Relocation<'a>>,
}

/// An address in an initialiser.
#[derive(Clone, Debug, PartialEq)]
pub struct Relocation<'a> {
    /// The bytes of the variable that receive it.
    pub at: Range<usize>,
    /// The variable or function.
    pub symbol: &'a str,
    /// Added to the address.
    pub addend: i64,
    /// Whether it is `generic(symbol)`.
    pub generic: bool,
    /// Low bits to drop first, as in `0xFF00(symbol)`.
    pub shift: u32,
}

/// A kernel or function.
#[derive(Clone, Debug, PartialEq)]
pub struct Function<'a> {
    /// The line on which it starts.
    pub line: u32,
    /// Its bytes in the text.
    pub span: Range<usize>,
    /// Its name.
    pub name: &'a str,
    /// Its linkage.
    pub linkage: Linkage,
    /// Whether it is an `.entry`.
    pub is_kernel: bool,
    /// Its return parameters.
    pub results: Vec<Variable<'a>>,
    /// Its input parameters.
    pub params: Vec<Variable<'a>>,
    /// The product of `.maxntid` or `.reqntid`.
    pub max_threads: Option<u32>,
    /// Absent from a declaration.
    pub body: Option<Vec<Statement<'a>>>,
}

/// An item of a function's body. Nested blocks are flattened between `Open` and `Close`.
#[derive(Clone, Debug, PartialEq)]
pub enum Statement<'a> {
    /// `{`.
    Open,
    /// `}`.
    Close,
    /// A declaration.
    Variable(Box<Variable<'a>>),
    /// `name:`.
    Label(&'a str),
    /// `name: .branchtargets a, b;`.
    BranchTargets(&'a str, Vec<&'a str>),
    /// `.loc`: the source of the instructions that follow.
    Source {
        /// A number given by `.file`.
        file: u32,
        /// 0 if unknown.
        line: u32,
    },
    /// An instruction.
    Instruction(Instruction<'a>),
}

/// An instruction.
#[derive(Clone, Debug, PartialEq)]
pub struct Instruction<'a> {
    /// The line of its opcode.
    pub line: u32,
    /// The predicate after `@`, and whether it is negated.
    pub guard: Option<(&'a str, bool)>,
    /// The opcode with its modifiers, such as `ld.global.u32`.
    pub opcode: &'a str,
    /// Its operands.
    pub operands: Vec<Operand<'a>>,
}

/// An operand.
#[derive(Clone, Debug, PartialEq)]
pub enum Operand<'a> {
    /// A register, variable, function or label, plus an offset.
    Name(&'a str, i64),
    /// `!p`.
    Not(&'a str),
    /// `d|p`.
    Pair(&'a str, &'a str),
    /// A number.
    Literal(Literal),
    /// `[base+offset]`.
    Address(Option<&'a str>, i64),
    /// `{a, b}`, or `(a, b)` in a call. Lists do not nest.
    List(Vec<Operand<'a>>),
}

/// A number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Literal {
    /// An integer, in two's complement.
    Integer(u64),
    /// The bits of `0f3F800000`.
    Single(u32),
    /// The bits of `0d3FF0000000000000` or `1.0`.
    Double(u64),
}

impl Literal {
    /// The number's bits as a value of type `ty`.
    pub fn bits(self, ty: Type) -> u64 {
        match self {
            Self::Single(bits) if ty.is_float() && ty.bits == 64 => {
                f64::from(f32::from_bits(bits)).to_bits()
            }
            Self::Double(bits) if ty.bits == 32 => (f64::from_bits(bits) as f32).to_bits().into(),
            Self::Single(bits) => bits.into(),
            Self::Integer(bits) | Self::Double(bits) => bits,
        }
    }
}
