//! Makes `std::generate_canonical`, on which the real distributions of `<random>` rest, compute in `double`.
//!
//! libstdc++ uses `long double` there only for the engine's range, to count the draws by its
//! logarithm and to scale them. A `double` holds the range of every standard engine exactly.

use super::extended_precision::is_extended;
use crate::collections::Map;
use crate::rewrite::call_external;
use anyhow::Result;
use warpomp_llvm::{Builder, Function, Instruction, Module, Opcode, Type, Value};

/// The mangled names of the instantiations for `double` and `float` start with these.
const PREFIXES: [&str; 2] = ["_ZSt18generate_canonicalId", "_ZSt18generate_canonicalIf"];
/// `std::log(long double)`, as mangled for the two formats.
const LOGARITHMS: [&str; 2] = ["_ZSt3loge", "_ZSt3logg"];
const ARITHMETIC: [Opcode; 4] = [Opcode::FADD, Opcode::FSUB, Opcode::FMUL, Opcode::FDIV];
const CONVERSIONS: [Opcode; 5] = [
    Opcode::UI_TO_FP,
    Opcode::SI_TO_FP,
    Opcode::FP_TO_UI,
    Opcode::FP_EXT,
    Opcode::FP_TRUNC,
];

pub fn narrow_generate_canonical(module: &Module) -> Result<()> {
    for function in Vec::from_iter(module.definitions()) {
        let name = function.name();
        if PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
            narrow(function);
        }
    }
    Ok(())
}

fn can_narrow(instruction: Instruction) -> bool {
    match instruction.opcode() {
        Opcode::LOAD | Opcode::STORE => (instruction.get_address())
            .is_some_and(|address| address.match_opcode(Opcode::ALLOCA).is_some()),
        Opcode::CALL => (instruction.as_call().and_then(|call| call.callee()))
            .is_some_and(|callee| LOGARITHMS.contains(&&*callee.name())),
        opcode => ARITHMETIC.contains(&opcode) || CONVERSIONS.contains(&opcode),
    }
}

/// Leaves a function with any other operation alone, for `extended-precision` to reject.
fn narrow(function: Function) {
    let extended: Vec<_> = (function.instructions())
        .filter(|&user| is_extended(*user) || user.operands().any(is_extended))
        .collect();
    if !extended.iter().copied().all(can_narrow) {
        return;
    }
    let double = function.module().double_type();
    let mut narrowed = Map::<Value, Value>::default();
    for &instruction in &extended {
        let builder = Builder::before(instruction);
        let get_operand = |index| match instruction.operand(index) {
            operand if !is_extended(operand) => operand,
            operand => match narrowed.get(&operand) {
                Some(&replacement) => replacement,
                None => builder.cast(Opcode::FP_TRUNC, operand, double),
            },
        };
        let (opcode, first) = (instruction.opcode(), get_operand(0));
        let replacement = match opcode {
            Opcode::LOAD => builder.load(double, first),
            Opcode::STORE => *builder.store(first, get_operand(1)),
            Opcode::CALL => create_logarithm(&builder, first, instruction.ty()),
            _ if ARITHMETIC.contains(&opcode) => builder.binary(opcode, first, get_operand(1)),
            _ if is_extended(*instruction) => builder.cast(opcode, first, double),
            _ => builder.cast(opcode, first, instruction.ty()),
        };
        if is_extended(*instruction) {
            narrowed.insert(*instruction, replacement);
        } else if opcode != Opcode::STORE {
            instruction.replace_all_uses(replacement);
        }
    }
    extended.into_iter().rev().for_each(Instruction::erase);
}

/// clang returns a `long double` as two words, which the caller stores and then loads as a real. So
/// the first word of such a `result_type` gets the `double`.
fn create_logarithm<'m>(
    builder: &Builder<'m>,
    value: Value<'m>,
    result_type: Type<'m>,
) -> Value<'m> {
    let logarithm = call_external(builder, "llvm.log.f64", value.ty(), &[value]).into();
    if !result_type.is_aggregate() {
        return logarithm;
    }
    let bits = builder.cast(Opcode::BITCAST, logarithm, builder.module().int_type(64));
    builder.insert_value(result_type.const_null(), bits, 0)
}
