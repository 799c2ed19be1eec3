//! The passes under libLLVM 22, on the IR of clang 22 and flang 22.

#[path = "llvm_22/conditional_lastprivate.rs"]
mod conditional_lastprivate;
#[path = "llvm_22/flang.rs"]
mod flang;
mod suite;

const LLVM_MAJOR: u32 = 22;

#[test]
fn each_optimization_can_be_disabled_alone() {
    suite::whole_program::assert_correct_without(&warpomp_link::list_optimizations());
}
