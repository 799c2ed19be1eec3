//! The files in `sources`, each compiled and linked once for all tests.

use crate::LLVM_MAJOR;
use std::sync::LazyLock;
use warpomp_pass_tests::{Input, Trace};

pub static C_INPUT: LazyLock<Input> = LazyLock::new(|| Input::compile(LLVM_MAJOR, "constructs.c"));
pub static CXX_INPUT: LazyLock<Input> = LazyLock::new(|| Input::compile(LLVM_MAJOR, "objects.cpp"));

pub static C: LazyLock<Trace> = LazyLock::new(|| Trace::record(&C_INPUT, "inlining"));
pub static CXX: LazyLock<Trace> = LazyLock::new(|| Trace::record(&CXX_INPUT, "globalization"));
pub static RUNTIME_CALLS: LazyLock<Trace> = LazyLock::new(|| {
    Trace::record(
        &Input::compile(LLVM_MAJOR, "runtime_calls.c"),
        "launch-bounds",
    )
});
pub static NOALIAS: LazyLock<Trace> =
    LazyLock::new(|| Trace::record(&Input::compile(LLVM_MAJOR, "noalias.c"), "noalias-entries"));
pub static PRIMITIVES: LazyLock<Trace> = LazyLock::new(|| {
    let input = Input::from_text(LLVM_MAJOR, include_str!("../../sources/primitives.ll"));
    Trace::record(
        &input,
        if LLVM_MAJOR == 19 {
            "dynamic-stack"
        } else {
            "launch-bounds"
        },
    )
});
pub static INDIRECT_CALL: LazyLock<Trace> = LazyLock::new(|| {
    Trace::record(
        &Input::compile(LLVM_MAJOR, "indirect_call.c"),
        "indirect-calls",
    )
});
