//! The global variables in which clang 22, unlike clang 19, tracks `lastprivate(conditional:)`.

use crate::suite::diagnostics::{OPTIMIZED, UNRECOGNIZED, optimize_scope};
use crate::suite::inputs::{C, C_INPUT};
use warpomp_llvm::Opcode;
use warpomp_pass_tests::{count_calls, define_pass_tests};

define_pass_tests! {
    conditional_lastprivate_needs_no_critical_section:
        C, "conditional-lastprivate", "conditional_lastprivate", count_calls("__kmpc_critical") => Removed;
}

#[test]
fn a_conditional_lastprivate_that_records_no_value_fails_the_link() {
    let input = C_INPUT.mutate("conditional_lastprivate", |scope| {
        let update = scope
            .get_call("__kmpc_critical")
            .block()
            .successors()
            .next()
            .unwrap();
        let stores = update
            .instructions()
            .filter(|store| store.opcode() == Opcode::STORE);
        stores.last().unwrap().erase();
    });
    input.assert_link_fails_with(&[
        "`lastprivate(conditional:)`",
        "conditional_lastprivate",
        UNRECOGNIZED,
    ]);
}

#[test]
fn an_optimized_conditional_lastprivate_fails_the_link() {
    optimize_scope(&C_INPUT, "conditional_lastprivate").assert_link_fails_with(&[
        "`lastprivate(conditional:)`",
        "conditional_lastprivate",
        OPTIMIZED,
    ]);
}
