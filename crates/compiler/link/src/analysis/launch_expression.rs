//! Integers that depend only on a kernel's parameters, as operations that the host can evaluate.

use super::entry_points::get_intrinsic_name;
use super::kernel::{READ_ONLY_ATTRIBUTE, get_property};
use super::pointers::{decompose_address, locate_parameter};
use crate::collections::Map;
use warpomp_abi::grid_loop::{Operation, Operator};
use warpomp_llvm::{Instruction, Opcode, Predicate, Value};

/// Bounds the host's work for each launch, and the depth of the recursion here.
const MAX_VALUE_COUNT: usize = 400;

/// A list of operations. An index names an operation's result.
#[derive(Clone, Default)]
pub struct LaunchExpressions<'m> {
    pub operations: Vec<Operation>,
    indices: Map<Value<'m>, Option<u16>>,
}

/// Whether `value` is computed from constants, its function's parameters and their read-only fields alone.
pub fn is_launch_invariant(value: Value) -> bool {
    LaunchExpressions::default().encode_value(value).is_some()
}

/// The immediate of an [`Operator::Field`], if `load` reads at a constant offset from a parameter through
/// which the kernel does not store. The host knows the field only if nothing else can write it either.
fn encode_field(load: Instruction) -> Option<u64> {
    let (base, offset) = decompose_address(load.operand(0));
    let ((entry, index), offset) = (locate_parameter(base)?, u16::try_from(offset?).ok()?);
    let mask = get_property(entry, READ_ONLY_ATTRIBUTE).checked_shr(index as u32)?;
    (load.is_simple_access() && mask & 1 != 0).then_some(index as u64 | u64::from(offset) << 16)
}

impl<'m> LaunchExpressions<'m> {
    /// Adds the operation `declaration` on `value`, unless the host cannot compute that.
    pub fn declare(&mut self, declaration: Operator, value: Value<'m>) -> Option<()> {
        let index = self.encode_value(value)?;
        self.push(declaration, 64, &[index], 0);
        Some(())
    }

    /// Declares that the `i1` `condition` must equal `expected`.
    pub fn require(&mut self, condition: Value<'m>, expected: bool) -> Option<()> {
        let mut index = self.encode_value(condition)?;
        if !expected {
            index = self.negate(index);
        }
        self.push(Operator::Require, 64, &[index], 0);
        Some(())
    }

    fn push(&mut self, operator: Operator, bit_count: u8, inputs: &[u16], immediate: u64) -> u16 {
        let mut operands = [0; 3];
        operands[..inputs.len()].copy_from_slice(inputs);
        self.operations.push(Operation {
            operator,
            bit_count,
            operands,
            immediate,
        });
        (self.operations.len() - 1) as u16
    }

    fn negate(&mut self, condition: u16) -> u16 {
        let one = self.push(Operator::Constant, 1, &[], 1);
        self.push(Operator::Xor, 1, &[condition, one], 0)
    }

    fn encode_value(&mut self, value: Value<'m>) -> Option<u16> {
        if let Some(&index) = self.indices.get(&value) {
            return index;
        }
        let bit_count = match value.ty().is_pointer() {
            true => 64,
            false => value.ty().int_width().filter(|&width| width <= 64)? as u8,
        };
        if self.indices.len() >= MAX_VALUE_COUNT {
            return None;
        }
        self.indices.insert(value, None);
        let index = if let Some(constant) = value.as_integer().or(value.is_null().then_some(0)) {
            self.push(Operator::Constant, bit_count, &[], constant as u64)
        } else if let Some((_, position)) = locate_parameter(value) {
            self.push(Operator::Parameter, bit_count, &[], position as u64)
        } else if value.get_opcode() == Some(Opcode::INT_TO_PTR) {
            // flang passes integers as pointers. This may be a constant expression.
            let integer = self.encode_value(value.operand(0))?;
            self.push(Operator::Resize, bit_count, &[integer], 0)
        } else {
            self.encode_instruction(value.as_instruction()?, bit_count)?
        };
        self.indices.insert(value, Some(index));
        Some(index)
    }

    fn encode_instruction(&mut self, instruction: Instruction<'m>, bit_count: u8) -> Option<u16> {
        let operator = match instruction.opcode() {
            Opcode::TRUNC | Opcode::ZEXT | Opcode::PTR_TO_INT | Opcode::FREEZE => Operator::Resize,
            Opcode::SEXT => Operator::SignExtend,
            Opcode::ADD => Operator::Add,
            Opcode::SUB => Operator::Subtract,
            Opcode::MUL => Operator::Multiply,
            Opcode::UDIV => Operator::UnsignedDivide,
            Opcode::SDIV => Operator::SignedDivide,
            Opcode::SHL => Operator::ShiftLeft,
            Opcode::LSHR => Operator::LogicalShiftRight,
            Opcode::ASHR => Operator::ArithmeticShiftRight,
            Opcode::AND => Operator::And,
            Opcode::OR => Operator::Or,
            Opcode::XOR => Operator::Xor,
            Opcode::SELECT => Operator::Select,
            Opcode::LOAD => {
                let immediate =
                    encode_field(instruction).filter(|_| bit_count.is_multiple_of(8))?;
                return Some(self.push(Operator::Field, bit_count, &[], immediate));
            }
            Opcode::ICMP => {
                let operands = self.encode_pair(instruction)?;
                return self.encode_comparison(instruction.get_predicate()?, operands);
            }
            _ => return self.encode_intrinsic(instruction, bit_count),
        };
        let operands = instruction
            .operands()
            .map(|operand| self.encode_value(operand));
        let operands: Vec<_> = operands.collect::<Option<_>>()?;
        Some(self.push(operator, bit_count, &operands, 0))
    }

    fn encode_pair(&mut self, instruction: Instruction<'m>) -> Option<[u16; 2]> {
        let left = self.encode_value(instruction.operand(0))?;
        Some([left, self.encode_value(instruction.operand(1))?])
    }

    fn encode_comparison(&mut self, predicate: Predicate, [left, right]: [u16; 2]) -> Option<u16> {
        let (operator, operands, is_negated) = match predicate {
            Predicate::EQ => (Operator::Equal, [left, right], false),
            Predicate::NE => (Operator::Equal, [left, right], true),
            Predicate::ULT => (Operator::UnsignedLess, [left, right], false),
            Predicate::UGE => (Operator::UnsignedLess, [left, right], true),
            Predicate::UGT => (Operator::UnsignedLess, [right, left], false),
            Predicate::ULE => (Operator::UnsignedLess, [right, left], true),
            Predicate::SLT => (Operator::SignedLess, [left, right], false),
            Predicate::SGE => (Operator::SignedLess, [left, right], true),
            Predicate::SGT => (Operator::SignedLess, [right, left], false),
            Predicate::SLE => (Operator::SignedLess, [right, left], true),
            _ => return None,
        };
        let index = self.push(operator, 1, &operands, 0);
        Some(if is_negated {
            self.negate(index)
        } else {
            index
        })
    }

    /// Encodes a minimum, a maximum or an absolute value as a selection.
    fn encode_intrinsic(&mut self, call: Instruction<'m>, bit_count: u8) -> Option<u16> {
        let name = get_intrinsic_name(call.as_call()?)?;
        let predicate = match name.as_str() {
            "smin" => Predicate::SLT,
            "smax" | "abs" => Predicate::SGT,
            "umin" => Predicate::ULT,
            "umax" => Predicate::UGT,
            _ => return None,
        };
        let [left, mut right] = self.encode_pair(call)?;
        if name == "abs" {
            let zero = self.push(Operator::Constant, bit_count, &[], 0);
            right = self.push(Operator::Subtract, bit_count, &[zero, left], 0);
        }
        let condition = self.encode_comparison(predicate, [left, right])?;
        Some(self.push(Operator::Select, bit_count, &[condition, left, right], 0))
    }
}
