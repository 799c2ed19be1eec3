//! The loop nest between a scan's two phases, which one thread runs as clang generates it:
//!
//! ```text
//! for (round = 0, distance = 1; round != ceil(log2(count)); round++, distance <<= 1)
//!     for (index = count - 1; index >= distance; index--)
//!         buffer[index] op= buffer[index - distance], for each variable
//! ```
//! The distance doubles by a `shl nuw`, which no source can ask for.

use crate::rewrite::{call_runtime, create_entry_alloca};
use std::mem::offset_of;
use warpomp_abi::layout::ScanRound;
use warpomp_llvm::{Block, Builder, Instruction, Opcode, Predicate, Value};

#[derive(Clone, Copy)]
pub struct PrefixSum<'m> {
    round: Instruction<'m>,
    distance: Instruction<'m>,
    pub index: Instruction<'m>,
    /// The terminators of the two latches.
    inner_branch: Instruction<'m>,
    pub outer_branch: Instruction<'m>,
}

/// The addresses of `buffer[index]` and of `buffer[index - distance]`.
pub type Operands<'m> = (Instruction<'m>, Instruction<'m>);

/// Whether `instruction` doubles the distance of a prefix sum.
pub fn is_doubling(instruction: Instruction) -> bool {
    instruction.opcode() == Opcode::SHL
        && instruction.has_no_unsigned_wrap()
        && instruction.operand(0).match_opcode(Opcode::PHI).is_some()
}

/// Makes the conditional `branch` test `condition`.
pub fn set_condition<'m>(branch: Instruction<'m>, condition: Value<'m>) -> Option<()> {
    branch.replace_operand(branch.get_condition()?, condition);
    Some(())
}

impl<'m> PrefixSum<'m> {
    pub fn from_doubling(doubling: Instruction<'m>) -> Option<Self> {
        let get_first_phi = |block: Block<'m>| block.first_instruction().match_opcode(Opcode::PHI);
        let distance = doubling.operand(0).match_opcode(Opcode::PHI)?;
        let index = get_first_phi(distance.block().successors().next()?)?;
        let decrement = index.operands().nth(1)?.match_opcode(Opcode::SUB)?;
        Some(Self {
            round: get_first_phi(distance.block())?,
            distance,
            index,
            inner_branch: decrement.block().terminator(),
            outer_branch: doubling.block().terminator(),
        })
    }

    /// The operands for each variable.
    pub fn find_operands(self) -> Option<Vec<Operands<'m>>> {
        let differences = self.index.block().instructions().filter(|difference| {
            difference.opcode() == Opcode::SUB && difference.operand(1) == *self.distance
        });
        let pairs = differences.map(|difference| {
            let source = difference.get_single_user()?.match_opcode(Opcode::GEP)?;
            let target = difference.previous()?.match_opcode(Opcode::GEP)?;
            (target.operand(0) == source.operand(0) && target.operand(1) == *self.index)
                .then_some((target, source))
        });
        pairs.collect()
    }

    /// Removes the `master` construct that a combined `parallel for` has around the nest.
    pub fn remove_master_test(self) -> Option<()> {
        let mut entries = self.distance.block().predecessors();
        let preheader = entries.find(|&block| block != self.outer_branch.block())?;
        let branch = preheader.predecessors().next()?.terminator();
        let test = branch.get_condition()?.match_opcode(Opcode::ICMP)?;
        test.operand(0).as_call()?;
        set_condition(branch, branch.module().const_int(1, 1))
    }

    /// Takes the bounds of both loops from the runtime, which divides each round among the team.
    /// `count_slot` holds the number of iterations, and is zero afterwards.
    pub fn distribute(self, count_slot: Value<'m>) -> Option<()> {
        let module = self.index.module();
        let (int32, int64) = (module.int_type(32), module.int_type(64));
        let round_type = module.bytes_type(size_of::<ScanRound>() as u64);
        let round = create_entry_alloca(self.index.function(), round_type, int64.alignment());

        let entry_branch = self.distance.block().terminator();
        let builder = Builder::before(entry_branch);
        let count = builder.load(int64, count_slot);
        let arguments = [round, count, *self.round];
        let has_next = call_runtime(&builder, "__warpomp_begin_scan_round", int32, &arguments);
        let [first, stride, distance] = [
            offset_of!(ScanRound, first),
            offset_of!(ScanRound, stride),
            offset_of!(ScanRound, distance),
        ]
        .map(|offset| builder.load(int64, builder.add_offset(round, offset as u64)));
        let has_next = builder.compare(Predicate::NE, has_next.into(), int32.const_null());
        set_condition(self.outer_branch, has_next)?;
        set_condition(entry_branch, builder.compare(Predicate::ULT, first, count))?;
        for instruction in self.index.block().instructions() {
            instruction.replace_operand(*self.distance, distance);
        }

        let builder = Builder::before(self.inner_branch);
        let next = builder.binary(Opcode::ADD, *self.index, stride);
        self.index.set_operand(0, first);
        self.index.set_operand(1, next);
        set_condition(
            self.inner_branch,
            builder.compare(Predicate::ULT, next, count),
        )?;
        let exit = self.outer_branch.block().successors().nth(1)?;
        Builder::before(exit.first_instruction()).store(int64.const_null(), count_slot);
        Some(())
    }
}

/// Where the variable is an array, makes the loop over its elements advance `source` by one element,
/// as it does the target. clang advances it by the whole array.
pub fn fix_array_stride(source: Instruction) -> Option<()> {
    let Some(cursor) = source
        .users()
        .find_map(|user| user.match_opcode(Opcode::PHI))
    else {
        return Some(());
    };
    let target_cursor = cursor.next()?.match_opcode(Opcode::PHI)?;
    let element_type = target_cursor.operand(1).get_source_element_type()?;
    let increment = cursor.operand(1).match_opcode(Opcode::GEP)?;
    increment.replace_with(Builder::before(increment).add_offset(*cursor, element_type.size()));
    Some(())
}
