//! Escape analysis, through the two passes that depend on it most.
//!
//! A generated kernel passes the address of a variable along a chain of [`Transfer`]s to a [`Sink`].
//! No transfer loses or publishes the address, so the sink alone decides where the variable belongs.

use super::counters::count_calls_with;
use super::inputs::CXX;
use crate::LLVM_MAJOR;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use warpomp_pass_tests::{Effect, Input, Scope, Trace, define_pass_tests};

const ALLOC_SHARED: &str = "__kmpc_alloc_shared";

/// Counts only in the kernel, since clang also generates an unused allocation in a lambda.
fn count_globalized_ints(scope: &Scope) -> usize {
    let allocations = scope.find_calls(ALLOC_SHARED).into_iter();
    allocations
        .filter(|call| call.function() == scope.root && call.operand(0).as_integer() == Some(4))
        .count()
}

define_pass_tests! {
    a_spilled_address_does_not_escape: CXX, "heap-to-stack", "spill_is_read", count_globalized_ints => Removed;
    a_spilled_address_escapes_by_a_store: CXX, "heap-to-stack", "spill_is_published", count_globalized_ints => Kept;
    an_address_in_a_closure_does_not_escape: CXX, "heap-to-stack", "closure_reads", count_globalized_ints => Removed;
    an_address_in_a_closure_escapes_by_a_store: CXX, "heap-to-stack", "closure_publishes", count_globalized_ints => Kept;
    an_address_in_a_copied_struct_does_not_escape: CXX, "heap-to-stack", "copy_is_read", count_globalized_ints => Removed;
    an_address_in_a_copied_struct_escapes_by_a_store:
        CXX, "heap-to-stack", "copy_is_published", count_globalized_ints => Kept;
}

/// How a function passes its parameter `%address` to the next function of the chain.
#[derive(Clone, Copy, Debug)]
enum Transfer {
    Spill,
    Offset,
    Select,
    Closure,
    StructCopy,
    Return,
    Recursion,
    IndirectCall,
    Integer,
}

/// What the last function does with `%address`.
#[derive(Clone, Copy, Debug)]
enum Sink {
    Load,
    Atomic,
    Fork,
    StoreToGlobal,
    StoreIntegerToGlobal,
    /// Puts the address in a struct, and stores the struct's other field to a global.
    StoreOtherField,
}

const TRANSFERS: [Transfer; 9] = {
    use Transfer::*;
    [
        Spill,
        Offset,
        Select,
        Closure,
        StructCopy,
        Return,
        Recursion,
        IndirectCall,
        Integer,
    ]
};
const SINKS: [Sink; 6] = {
    use Sink::*;
    [
        Load,
        Atomic,
        Fork,
        StoreToGlobal,
        StoreIntegerToGlobal,
        StoreOtherField,
    ]
};

/// Stores `%address` in the second field of `%pair`.
const CREATE_PAIR: &str = "
    %pair = alloca { ptr, ptr }
    store ptr null, ptr %pair
    %field = getelementptr { ptr, ptr }, ptr %pair, i32 0, i32 1
    store ptr %address, ptr %field";

/// A function that LLVM neither inlines nor simplifies, as one compiled with `-O0`.
fn define_function(name: &str, body: &str) -> String {
    format!(
        "define internal void @{name}(ptr %address) noinline optnone {{\n{body}\nret void\n}}\n"
    )
}

impl Transfer {
    /// The IR of the function `name`, which passes the address to the function `next`.
    fn generate_ir(self, name: &str, next: &str) -> String {
        let call_next = format!("call void @{next}(ptr %result)");
        let load_field = |pair: &str| {
            format!(
                "%source = getelementptr i8, ptr {pair}, i64 8\n%result = load ptr, ptr %source\n{call_next}"
            )
        };
        let body = match self {
            Self::Spill => format!(
                "%slot = alloca ptr\nstore ptr %address, ptr %slot\n%result = load ptr, ptr %slot\n{call_next}"
            ),
            Self::Offset => format!("%result = getelementptr i8, ptr %address, i64 4\n{call_next}"),
            Self::Select => format!(
                "%flag = load i1, ptr @flag\n%result = select i1 %flag, ptr null, ptr %address\n{call_next}"
            ),
            Self::Closure => format!("{CREATE_PAIR}\ncall void @{name}.invoke(ptr %pair)"),
            Self::StructCopy => format!(
                "{CREATE_PAIR}
                 %copy = alloca {{ ptr, ptr }}
                 call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr %pair, i64 16, i1 false)
                 {}",
                load_field("%copy")
            ),
            Self::Return => format!("%result = call ptr @identity(ptr %address)\n{call_next}"),
            Self::Recursion => {
                format!("%result = call ptr @swap_recursively(ptr null, ptr %address)\n{call_next}")
            }
            Self::IndirectCall => {
                format!("%callee = load ptr, ptr @{name}.callee\ncall void %callee(ptr %address)")
            }
            Self::Integer => format!(
                "%bits = ptrtoint ptr %address to i64\n%masked = and i64 %bits, -4\n%result = inttoptr i64 %masked to ptr\n{call_next}"
            ),
        };
        let helper = match self {
            Self::Closure => define_function(&format!("{name}.invoke"), &load_field("%address")),
            Self::IndirectCall => format!("@{name}.callee = global ptr @{next}\n"),
            _ => String::new(),
        };
        helper + &define_function(name, &body)
    }
}

impl Sink {
    fn generate_body(self) -> String {
        match self {
            Self::Load => "load i32, ptr %address".into(),
            Self::Atomic => "atomicrmw add ptr %address, i32 1 monotonic".into(),
            Self::Fork => "call void @fork(ptr %address)".into(),
            Self::StoreToGlobal => "store ptr %address, ptr @global".into(),
            Self::StoreIntegerToGlobal => {
                "%bits = ptrtoint ptr %address to i64\nstore i64 %bits, ptr @global".into()
            }
            Self::StoreOtherField => format!(
                "{CREATE_PAIR}\n%other = load ptr, ptr %pair\nstore ptr %other, ptr @global"
            ),
        }
    }

    /// The effects of heap-to-stack on a globalized variable, and of globalization on an `alloca`.
    fn get_expected_effects(self) -> [Effect; 2] {
        match self {
            Self::Load | Self::StoreOtherField => [Effect::Removed, Effect::Absent],
            Self::Atomic => [Effect::Kept, Effect::Absent],
            Self::Fork => [Effect::Removed, Effect::Added],
            Self::StoreToGlobal | Self::StoreIntegerToGlobal => [Effect::Kept, Effect::Added],
        }
    }
}

fn measure_effects(transfers: &[Transfer], sink: Sink) -> [Effect; 2] {
    let mut ir = include_str!("../../sources/escape_chain.ll").to_owned();
    for (index, transfer) in transfers.iter().enumerate() {
        ir += &transfer.generate_ir(&format!("step{index}"), &format!("step{}", index + 1));
    }
    ir += &define_function(&format!("step{}", transfers.len()), &sink.generate_body());
    let trace = Trace::record(&Input::from_text(LLVM_MAJOR, &ir), "globalization");
    [("heap-to-stack", 48), ("globalization", 64)].map(|(pass, byte_count)| {
        trace.measure_effect(
            pass,
            "kernel",
            count_calls_with(ALLOC_SHARED, 0, byte_count),
        )
    })
}

#[test]
fn each_transfer_reaches_each_sink() {
    for transfer in TRANSFERS {
        for sink in SINKS {
            assert_eq!(
                measure_effects(&[transfer], sink),
                sink.get_expected_effects(),
                "{transfer:?} to {sink:?}"
            );
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(64)
    })]

    #[test]
    fn only_the_sink_of_a_chain_decides_whether_an_address_escapes(
        transfers in prop::collection::vec(select(&TRANSFERS[..]), 0..10),
        sink in select(&SINKS[..]),
    ) {
        prop_assert_eq!(measure_effects(&transfers, sink), sink.get_expected_effects());
    }
}
