//! The loops with which clang constructs and destroys the C++ objects in a scan's buffer.

use super::prefix_sum::set_condition;
use crate::collections::Map;
use warpomp_llvm::{Builder, Instruction, Opcode, Value};

/// A loop of one block over the elements of an array.
pub struct ElementLoop<'m> {
    /// The address of the element that `body` works on.
    element: Value<'m>,
    body: Vec<Instruction<'m>>,
    branch: Instruction<'m>,
}

impl<'m> ElementLoop<'m> {
    /// The loop whose `phi` is `cursor`.
    pub fn from_cursor(cursor: Instruction<'m>) -> Option<Self> {
        let branch = cursor.block().terminator();
        let step = cursor.operands().nth(1)?.match_opcode(Opcode::GEP)?;
        let test = branch.get_condition()?;
        let body = cursor
            .following()
            .filter(|&instruction| ![*step, test, *branch].contains(&*instruction));
        // A loop that runs backwards starts past the end.
        let is_reversed = step.operand(1).as_integer()? < 0;
        (step.block() == cursor.block()).then(|| Self {
            element: if is_reversed { *step } else { *cursor },
            body: body.collect(),
            branch,
        })
    }

    /// Inserts a copy of the body, for the element at `address`, before `position`.
    pub fn copy_body(&self, position: Instruction<'m>, address: Value<'m>) -> Option<()> {
        let mut copies = Map::from_iter([(self.element, address)]);
        for &instruction in &self.body {
            let copy = Builder::before(position).insert_copy(instruction);
            for operand in instruction.operands() {
                if !operand.is_constant() && !copies.contains_key(&operand) {
                    // The temporary of a default argument.
                    let temporary = operand.match_opcode(Opcode::ALLOCA)?;
                    let entry = position.function().entry_block().first_instruction();
                    copies.insert(operand, *Builder::before(entry).insert_copy(temporary));
                }
                copy.replace_operand(operand, *copies.get(&operand).unwrap_or(&operand));
            }
            copies.insert(*instruction, *copy);
        }
        Some(())
    }

    /// Leaves of the loop one empty iteration.
    pub fn erase(self) -> Option<()> {
        self.body.into_iter().rev().for_each(Instruction::erase);
        set_condition(self.branch, self.branch.module().const_int(1, 1))
    }
}
