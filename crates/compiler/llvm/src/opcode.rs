//! The C API's enumerations. Each is open, since a newer LLVM may add values.

macro_rules! declare_enumerations {
    ($($(#[$doc:meta])* $name:ident { $($member:ident = $value:expr),* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $name(pub(crate) u32);

        #[allow(missing_docs, reason = "the names are LLVM's")]
        impl $name {
            $(pub const $member: Self = Self($value);)*
        }
    )*};
}

declare_enumerations! {
    /// `LLVMOpcode`.
    Opcode {
        RET = 1, BR = 2, SWITCH = 3, UNREACHABLE = 7, ADD = 8, FADD = 9, SUB = 10, MUL = 12,
        UDIV = 14, SDIV = 15, UREM = 17, SREM = 18, FREM = 19, SHL = 20, AND = 23, OR = 24, XOR = 25,
        ALLOCA = 26, LOAD = 27, STORE = 28, GEP = 29, TRUNC = 30, ZEXT = 31, SEXT = 32,
        FP_TO_UI = 33, FP_TO_SI = 34, PTR_TO_INT = 39, INT_TO_PTR = 40, BITCAST = 41, ICMP = 42,
        INVOKE = 5, RESUME = 58, CALL_BR = 67,
        PHI = 44, CALL = 45, SELECT = 46, VA_ARG = 49, EXTRACT_VALUE = 53, INSERT_VALUE = 54, FENCE = 55, CMPXCHG = 56, ATOMIC_RMW = 57,
        FSUB = 11, FMUL = 13, FDIV = 16, UI_TO_FP = 35, SI_TO_FP = 36, FP_TRUNC = 37, FP_EXT = 38,
        LSHR = 21, ASHR = 22,
        ADDRSPACE_CAST = 60, FREEZE = 68,
    }
    /// `LLVMIntPredicate`, and `LLVMRealPredicate` for those that start with `FLOAT_`.
    Predicate { FLOAT_ONE = 6, EQ = 32, NE = 33, UGT = 34, UGE = 35, ULT = 36, ULE = 37, SGT = 38, SGE = 39, SLT = 40, SLE = 41 }
    /// `LLVMTypeKind`.
    TypeKind {
        VOID = 0, FLOAT = 2, DOUBLE = 3, X86_FP80 = 4, FP128 = 5, INTEGER = 8, FUNCTION = 9, STRUCT = 10, ARRAY = 11,
        POINTER = 12, VECTOR = 13,
    }
    /// `LLVMLinkage`.
    Linkage {
        EXTERNAL = 0, AVAILABLE_EXTERNALLY = 1, LINK_ONCE_ODR = 3, APPENDING = 7, INTERNAL = 8,
        PRIVATE = 9, EXTERNAL_WEAK = 12, WEAK_ODR = 6, COMMON = 14,
    }
    /// `LLVMAtomicRMWBinOp`.
    AtomicOperation {
        XCHG = 0, ADD = 1, SUB = 2, AND = 3, NAND = 4, OR = 5, XOR = 6, MAX = 7, MIN = 8, UMAX = 9, UMIN = 10, FADD = 11,
    }
    /// `LLVMVisibility`.
    Visibility { DEFAULT = 0, HIDDEN = 1 }
    /// `LLVMAtomicOrdering`.
    AtomicOrdering {
        NOT_ATOMIC = 0, MONOTONIC = 2, ACQUIRE = 4, RELEASE = 5, ACQUIRE_RELEASE = 6, SEQ_CST = 7,
    }
}

impl Opcode {
    /// LLVM 23 has an opcode for each kind of branch. Both are [`Opcode::BR`] here.
    pub(crate) fn decode(value: u32) -> Self {
        const UNCONDITIONAL_BR: u32 = 70;
        const CONDITIONAL_BR: u32 = 71;
        match value {
            UNCONDITIONAL_BR | CONDITIONAL_BR => Self::BR,
            _ => Self(value),
        }
    }
}
