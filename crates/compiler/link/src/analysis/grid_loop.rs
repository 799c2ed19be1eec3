//! A kernel's grid-stride loop, once the runtime and the region have been inlined into the entry.

use super::cfg::{find_loop_blocks, find_loops};
use super::entry_points::{is_marker_intrinsic, is_mem_intrinsic};
use super::launch_expression::is_launch_invariant;
use super::pointers::{decompose_address, is_kernel_entry, is_stack_object};
use crate::collections::{Map, Set};
use warpomp_abi::grid_loop::{LoopFlags, MAX_DIVISOR_COUNT, SPECIALIZED_COUNT_LIMIT};
use warpomp_llvm::{Block, Call, Function, Instruction, Module, Opcode, Value};

/// An H100 issues about this many instructions of a thread in the time that it moves one byte.
const INSTRUCTIONS_PER_BYTE: u64 = 8;
/// The least weight of a long iteration.
const LONG_ITERATION_WEIGHT: u64 = 16;

/// A pure function without a body, which keeps a part of the loop recognizable while LLVM simplifies
/// the kernel. Each stands for its first argument.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Placeholder {
    /// `(i1 has_iteration, index, trip_count, i1 has_reduction, i32 block_size)`: the loop's test.
    /// `block_size` is the size that the host is expected to choose for a long loop.
    Test,
    /// `(i32 condition)`: the `if` clause of the loop's fork.
    Condition,
    /// `(i32 thread_count)`: its `num_threads` clause.
    ThreadCount,
}

impl Placeholder {
    pub const ALL: [Self; 3] = [Self::Test, Self::Condition, Self::ThreadCount];

    /// The start of the function's name. A suffix tells the index types apart.
    pub fn get_prefix(self) -> &'static str {
        match self {
            Self::Test => "warpomp.grid_loop.test.",
            Self::Condition => "warpomp.grid_loop.condition.",
            Self::ThreadCount => "warpomp.grid_loop.thread_count.",
        }
    }

    fn is_named_by(self, function: Function) -> bool {
        function.is_declaration() && function.name().starts_with(self.get_prefix())
    }

    pub fn find_calls(self, module: &Module) -> Vec<Call<'_>> {
        let functions = module
            .functions()
            .filter(|&function| self.is_named_by(function));
        functions.flat_map(Function::call_sites).collect()
    }

    pub fn find_calls_in(self, function: Function<'_>) -> Vec<Call<'_>> {
        let is_match = |call: &Call| call.callee().is_some_and(|callee| self.is_named_by(callee));
        function.calls().filter(is_match).collect()
    }
}

/// A quotient or remainder whose dividend, operand `dividend_index`, is from zero to the loop's index.
pub struct Division<'m> {
    pub instruction: Instruction<'m>,
    pub dividend_index: usize,
    pub divisor: Value<'m>,
    pub is_remainder: bool,
}

pub struct GridLoop<'m> {
    pub test: Call<'m>,
    /// A `phi` in the header, which starts at the thread's rank in the grid.
    pub index: Instruction<'m>,
    pub latches: Vec<Block<'m>>,
    blocks: Set<Block<'m>>,
    /// The entry's other loops, by header.
    other_loops: Map<Block<'m>, Vec<Block<'m>>>,
}

impl<'m> GridLoop<'m> {
    /// The loop of `entry`, if that is a kernel's entry with exactly one.
    pub fn find(entry: Function<'m>) -> Option<Self> {
        let [test] = Placeholder::Test.find_calls_in(entry)[..] else {
            return None;
        };
        let index = test.operand(1).match_opcode(Opcode::PHI)?;
        let mut loops = find_loops(entry);
        let latches = loops.swap_remove(&index.block())?;
        (is_kernel_entry(entry) && test.block() == index.block()).then(|| Self {
            test,
            index,
            blocks: find_loop_blocks(index.block(), &latches),
            latches,
            other_loops: loops,
        })
    }

    /// The loops of all kernels.
    pub fn find_all(module: &'m Module) -> Vec<Self> {
        let tests = Placeholder::Test.find_calls(module).into_iter();
        tests
            .filter_map(|test| Self::find(test.function()))
            .collect()
    }

    pub fn entry(&self) -> Function<'m> {
        self.test.function()
    }

    pub fn trip_count(&self) -> Value<'m> {
        self.test.operand(2)
    }

    pub fn get_block_size(&self) -> u64 {
        self.test.operand(4).as_integer().unwrap_or(0) as u64
    }

    /// Whether the code in the loop, or that outside it, has a loop, a call or a copy of memory.
    /// A path that ends in a trap does not count.
    fn has_unbounded_work(&self, is_inside: bool) -> bool {
        let is_selected = |block: &Block| {
            self.blocks.contains(block) == is_inside
                && block.terminator().opcode() != Opcode::UNREACHABLE
        };
        let is_expensive = |call: Call| {
            let is_definition = call.callee().is_some_and(|callee| !callee.is_declaration());
            is_definition || call.is_indirect() || is_mem_intrinsic(call)
        };
        let mut calls = self.entry().calls();
        // A loop without accesses outside this one is the runtime's wait for a partial team.
        let accesses_memory = |header, latches: &[Block<'m>]| {
            let mut instructions = find_loop_blocks(header, latches)
                .into_iter()
                .flat_map(Block::instructions);
            instructions.any(|instruction| instruction.get_address().is_some())
        };
        let mut loops = self.other_loops.iter();
        loops.any(|(header, latches)| {
            is_selected(header) && (is_inside || accesses_memory(*header, latches))
        }) || calls.any(|call| is_selected(&call.block()) && is_expensive(call))
    }

    /// The flags that do not depend on a specialized entry, and the weight of an iteration.
    pub fn estimate_shape(&self) -> (LoopFlags, u64) {
        let (mut instruction_count, mut element_sizes) = (0, Map::default());
        for instruction in self.blocks.iter().flat_map(|block| block.instructions()) {
            instruction_count += u64::from(!instruction.as_call().is_some_and(is_marker_intrinsic));
            // Caches serve all but one of the loads from an array, and those from a fixed address.
            if let Some((array, None)) = instruction.get_address().map(decompose_address)
                && !is_stack_object(array)
            {
                let is_store = instruction.opcode() == Opcode::STORE;
                let element = if is_store {
                    instruction.operand(0)
                } else {
                    *instruction
                };
                element_sizes.insert((array, is_store), element.ty().size());
            }
        }
        let mut issue_weight = instruction_count / INSTRUCTIONS_PER_BYTE;
        if self.has_unbounded_work(true) {
            issue_weight = issue_weight.max(LONG_ITERATION_WEIGHT);
        }
        let has_overhead = !self.test.operand(3).is_null() || self.has_unbounded_work(false);
        let mut flags = LoopFlags::empty();
        flags.set(
            LoopFlags::LONG_ITERATIONS,
            issue_weight >= LONG_ITERATION_WEIGHT,
        );
        flags.set(LoopFlags::THREAD_OVERHEAD, has_overhead);
        (flags, issue_weight.max(element_sizes.values().sum()))
    }

    /// The branches with a launch-invariant condition that decide whether the loop is reached, each
    /// with the condition's value if it is.
    pub fn find_preconditions(&self) -> Vec<(Instruction<'m>, bool)> {
        let mut reaching = Set::from_iter([self.index.block()]);
        let mut position = 0;
        while let Some(&block) = reaching.get_index(position) {
            reaching.extend(block.predecessors());
            position += 1;
        }
        let earlier_blocks = reaching
            .iter()
            .filter(|block| !self.blocks.contains(*block));
        earlier_blocks
            .filter_map(|block| {
                let branch = block.terminator();
                branch
                    .get_condition()
                    .filter(|&condition| is_launch_invariant(condition))?;
                let mut targets = block.successors().map(|target| reaching.contains(&target));
                let if_true = targets.next()?;
                (if_true != targets.next()?).then_some((branch, if_true))
            })
            .collect()
    }

    /// The divisions of the index, and of their results, by constants and by up to
    /// [`MAX_DIVISOR_COUNT`] launch-invariant values, which are returned too. Compilers recover the
    /// indices of a collapsed nest so.
    pub fn find_divisions(&self) -> (Vec<Division<'m>>, Set<Value<'m>>) {
        let (mut divisions, mut divisors) = (Vec::new(), Set::default());
        let (mut dividends, mut position) = (Set::from_iter([*self.index]), 0);
        while let Some(&dividend) = dividends.get_index(position) {
            position += 1;
            for user in dividend.users().filter_map(Value::as_instruction) {
                if let Opcode::ZEXT | Opcode::SEXT | Opcode::TRUNC | Opcode::FREEZE = user.opcode()
                {
                    dividends
                        .extend(matches!(user.ty().int_width(), Some(32 | 64)).then_some(*user));
                }
                let Some(division) = match_division(user, dividend) else {
                    continue;
                };
                let is_supported = match division.divisor.as_integer() {
                    Some(constant) => (1..SPECIALIZED_COUNT_LIMIT as i64).contains(&constant),
                    None if divisors.len() < MAX_DIVISOR_COUNT
                        && is_launch_invariant(division.divisor) =>
                    {
                        divisors.insert(division.divisor);
                        true
                    }
                    None => divisors.contains(&division.divisor),
                };
                if is_supported && dividends.insert(*user) {
                    divisions.push(division);
                }
            }
        }
        (divisions, divisors)
    }
}

/// The divisor, if `value` is a quotient of `dividend`.
fn match_quotient<'m>(value: Value<'m>, dividend: Value<'m>) -> Option<Value<'m>> {
    let is_quotient = matches!(value.get_opcode()?, Opcode::UDIV | Opcode::SDIV);
    (is_quotient && value.operand(0) == dividend).then(|| value.operand(1))
}

fn match_division<'m>(instruction: Instruction<'m>, dividend: Value<'m>) -> Option<Division<'m>> {
    let dividend_index = instruction
        .operands()
        .position(|operand| operand == dividend)?;
    let (divisor, is_remainder) = match (instruction.opcode(), dividend_index) {
        (Opcode::UDIV | Opcode::SDIV, 0) => (instruction.operand(1), false),
        (Opcode::UREM | Opcode::SREM, 0) => (instruction.operand(1), true),
        // clang's remainder is `n - n / d * d`. For a constant, LLVM makes that `n + n / d * -d`.
        (opcode @ Opcode::SUB, 0) | (opcode @ Opcode::ADD, _) => {
            let product = instruction
                .operand(1 - dividend_index)
                .match_opcode(Opcode::MUL)?;
            let divisor = [0, 1].into_iter().find_map(|index| {
                let divisor = match_quotient(product.operand(index), dividend)?;
                let factor = match opcode {
                    Opcode::SUB => divisor,
                    _ => divisor.ty().const_int(divisor.as_integer()?.checked_neg()?),
                };
                (product.operand(1 - index) == factor).then_some(divisor)
            })?;
            (divisor, true)
        }
        _ => return None,
    };
    Some(Division {
        instruction,
        dividend_index,
        divisor,
        is_remainder,
    })
}
