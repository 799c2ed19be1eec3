//! The passes under libLLVM 19, on the IR of clang 19.

mod suite;

use suite::inputs::PRIMITIVES;
use warpomp_llvm::Opcode;
use warpomp_pass_tests::{count_calls, count_instructions, define_pass_tests};

const LLVM_MAJOR: u32 = 19;

define_pass_tests! {
    stack_intrinsics_become_inline_asm:
        PRIMITIVES, "dynamic-stack", "dynamic_array", count_calls("llvm.stack") => Removed;
    a_dynamic_alloca_is_aligned_to_16_bytes:
        PRIMITIVES, "dynamic-stack", "dynamic_array",
        count_instructions(|alloca| alloca.opcode() == Opcode::ALLOCA && alloca.alignment() == 16) => Added;
}
