//! A call of `__kmpc_for_static_init_*` or `__kmpc_distribute_static_init_*`.

use super::cfg::{find_loop_blocks, find_loops};
use super::entry_points::Entry;
use super::pointers::get_loaded_address;
use warpomp_abi::schedule::{DISTRIBUTE_STATIC_CHUNKED, STATIC_CHUNKED, strip_modifiers};
use warpomp_llvm::{Block, Call, Function, Instruction, Opcode, Predicate, Value};

/// The operand that is the schedule type.
pub const SCHEDULE_OPERAND: usize = 2;

#[derive(Clone, Copy)]
pub struct StaticLoop<'m> {
    pub init: Call<'m>,
}

/// The loop that adds a [`StaticLoop`]'s stride to its lower bound, once variables are registers.
/// Its header ends in the test of `index`.
#[derive(Clone, Copy)]
pub struct StridedLoop<'m> {
    pub index: Instruction<'m>,
    pub first_index: Value<'m>,
    pub preheader: Block<'m>,
    pub latch: Block<'m>,
    pub body: Block<'m>,
    pub exit: Block<'m>,
}

impl<'m> StaticLoop<'m> {
    /// The loop of `function` that `entry` starts, if there is exactly one.
    pub fn find_single(function: Function<'m>, entry: Entry) -> Option<Self> {
        match entry.find_calls_in(function)[..] {
            [init] => Some(Self { init }),
            _ => None,
        }
    }

    pub fn get_schedule(self) -> Option<u32> {
        Some(strip_modifiers(
            self.init.operand(SCHEDULE_OPERAND).as_integer()? as u32,
        ))
    }

    /// Sets the schedule type and its modifiers.
    pub fn set_schedule(self, schedule: u32) {
        self.init
            .set_operand(SCHEDULE_OPERAND, self.init.module().const_int(32, schedule));
    }

    /// The address at which the call stores whether the last iteration is the caller's.
    pub fn is_last_address(self) -> Value<'m> {
        self.init.operand(3)
    }

    /// The address of the lower bound, which the call replaces by the first chunk's.
    pub fn lower_bound_address(self) -> Value<'m> {
        self.init.operand(4)
    }

    /// The loop over the caller's chunks, if its index is a `phi`.
    pub fn find_strided_loop(self) -> Option<StridedLoop<'m>> {
        let loops = find_loops(self.init.function());
        let loads = self.init.following();
        let loads =
            loads.filter(|&load| get_loaded_address(*load) == Some(self.lower_bound_address()));
        let mut phis = loads
            .flat_map(|load| load.users())
            .filter_map(|user| user.match_opcode(Opcode::PHI));
        phis.find_map(|index| {
            let header = index.block();
            let (&[latch], mut incoming) = (&loops.get(&header)?[..], index.list_incoming()) else {
                return None;
            };
            incoming.sort_by_key(|&(_, predecessor)| predecessor == latch);
            let [(first_index, preheader), (next_index, _)] = incoming[..] else {
                return None;
            };
            let is_stride = |value| get_loaded_address(value) == Some(self.stride_address());
            let adds_stride = next_index
                .match_opcode(Opcode::ADD)?
                .operands()
                .any(is_stride);
            let is_index = |value: Value<'m>| match value.get_opcode() {
                Some(Opcode::SEXT | Opcode::ZEXT) => value.operand(0) == *index,
                _ => value == *index,
            };
            let test = header
                .terminator()
                .get_condition()?
                .match_opcode(Opcode::ICMP)?;
            let blocks = find_loop_blocks(header, &[latch]);
            let body = header.successors().find(|block| blocks.contains(block))?;
            let exit = header.successors().find(|block| !blocks.contains(block))?;
            let is_match =
                adds_stride && test.operands().any(is_index) && latch.successors().count() == 1;
            is_match.then_some(StridedLoop {
                index,
                first_index,
                preheader,
                latch,
                body,
                exit,
            })
        })
    }

    /// The address of the inclusive upper bound, which the call replaces by the first chunk's.
    pub fn upper_bound_address(self) -> Value<'m> {
        self.init.operand(5)
    }

    /// The address at which the call stores the distance between a thread's chunks.
    pub fn stride_address(self) -> Value<'m> {
        self.init.operand(6)
    }

    /// Whether it is a `distribute` loop with clang's default chunk size, which is the block size.
    pub fn has_default_team_chunk(self) -> bool {
        let mut chunk_size = self.chunk_size();
        if matches!(chunk_size.get_opcode(), Some(Opcode::ZEXT | Opcode::SEXT)) {
            chunk_size = chunk_size.operand(0);
        }
        self.get_schedule() == Some(DISTRIBUTE_STATIC_CHUNKED)
            && chunk_size
                .as_call()
                .is_some_and(|call| Entry::BlockSize.is_called_by(call))
    }

    /// The chunk size, which has the type of the bounds.
    pub fn chunk_size(self) -> Value<'m> {
        self.init.operand(8)
    }

    /// Whether the schedule is `static, 1`.
    pub fn is_cyclic(self) -> bool {
        self.get_schedule() == Some(STATIC_CHUNKED) && self.chunk_size().as_integer() == Some(1)
    }
}

/// The inclusive bound with which the unoptimized `test` compares an index. For an unsigned index,
/// clang generates `index < bound + 1`.
pub fn get_tested_bound(test: Instruction<'_>) -> Option<Value<'_>> {
    match test.get_predicate()? {
        Predicate::SLE | Predicate::ULE => Some(test.operand(1)),
        Predicate::ULT => {
            let end = test.operand(1).match_opcode(Opcode::ADD)?;
            (end.operand(1).as_integer() == Some(1)).then(|| end.operand(0))
        }
        _ => None,
    }
}
