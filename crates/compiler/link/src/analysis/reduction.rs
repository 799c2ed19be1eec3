//! A call of a reduction entry point, and the callbacks among its operands.

use super::cfg::find_blocks_dominated_by_edge;
use super::entry_points::Entry;
use crate::collections::Set;
use warpomp_llvm::{Block, Call, Function, Module, Predicate, Value};

#[derive(Clone, Copy)]
pub struct Reduction<'m> {
    pub call: Call<'m>,
    /// The operand that is the size of the list. The list and the callbacks follow it.
    pub size_index: usize,
}

impl<'m> Reduction<'m> {
    /// The reductions within a team, or across teams, as `entry` says.
    pub fn find(module: &'m Module, entry: Entry) -> impl Iterator<Item = Self> {
        let size_index = if entry == Entry::TeamsReduce { 3 } else { 1 };
        let calls = entry.find_calls(module).into_iter();
        calls.map(move |call| Self { call, size_index })
    }

    pub fn find_all(module: &'m Module) -> impl Iterator<Item = Self> {
        Self::find(module, Entry::ParallelReduce).chain(Self::find(module, Entry::TeamsReduce))
    }

    /// The array of the addresses of the thread's items.
    pub fn get_list(self) -> Value<'m> {
        self.call.operand(self.size_index + 1)
    }

    fn get_callback(self, position: usize) -> Option<Function<'m>> {
        let callback = self
            .call
            .arguments()
            .nth(self.size_index + 2 + position)?
            .as_function();
        callback.filter(|callback| !callback.is_declaration())
    }

    /// `void (ptr list, i16 lane, i16 offset, i16 algorithm)`.
    pub fn get_shuffle(self) -> Option<Function<'m>> {
        self.get_callback(0)
    }

    /// The callbacks `void (ptr buffer, i32 index, ptr list)` of a reduction across teams.
    pub fn get_record_callbacks(self) -> impl Iterator<Item = Function<'m>> {
        (2..6).filter_map(move |position| self.get_callback(position))
    }

    /// Those that store the list in a record, load it from one, and combine one into it.
    pub fn get_record_transfers(self) -> Option<[Function<'m>; 3]> {
        let [store, load, combine] = [2, 4, 5].map(|position| self.get_callback(position));
        Some([store?, load?, combine?])
    }

    /// The edge that the thread with the result takes, to combine it with the original variables.
    pub fn find_result_edge(self) -> Option<(Block<'m>, Block<'m>)> {
        let test = self.call.get_single_user()?.as_instruction()?;
        let branch = test.get_single_user().and_then(Value::as_instruction)?;
        let is_test =
            test.get_predicate() == Some(Predicate::EQ) && test.operand(1).as_integer() == Some(1);
        let source = branch.block();
        let target = source.successors().next()?;
        (is_test && branch.get_condition().is_some()).then_some((source, target))
    }

    /// The blocks that only the thread with the result executes.
    pub fn find_result_blocks(self) -> Set<Block<'m>> {
        let edge = self.find_result_edge();
        edge.map(|(source, target)| find_blocks_dominated_by_edge(source, target))
            .unwrap_or_default()
    }
}
