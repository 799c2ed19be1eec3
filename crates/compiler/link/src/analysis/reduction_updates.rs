//! Whether a loop only applies a reduction's operator to elements of its private array.
//!
//! Then no thread depends on the values in its copy, and threads can share one.

use super::call_graph::CallGraph;
use super::entry_points::{Entry, get_intrinsic_name};
use super::escape::{Access, EscapeAnalysis};
use super::pointers::{decompose_address, find_stores_to, find_underlying_objects};
use super::reduction_items::{Item, has_no_effect};
use crate::collections::Set;
use warpomp_llvm::{AtomicOperation, Function, Instruction, Opcode, Value};

/// An associative and commutative operation.
#[derive(Clone, PartialEq, Eq)]
pub enum Operator {
    Binary(Opcode),
    Intrinsic(String),
}

impl Operator {
    /// The operator by which `instruction` combines `accumulator` with something else.
    fn classify(instruction: Instruction, accumulator: Value) -> Option<Self> {
        let is_operand = |index| instruction.operand(index) == accumulator;
        Some(match instruction.opcode() {
            Opcode::SUB if is_operand(0) => Self::Binary(Opcode::ADD),
            Opcode::FSUB if is_operand(0) => Self::Binary(Opcode::FADD),
            opcode @ (Opcode::ADD | Opcode::MUL | Opcode::AND | Opcode::OR | Opcode::XOR) => {
                Self::Binary(opcode)
            }
            opcode @ (Opcode::FADD | Opcode::FMUL) => Self::Binary(opcode),
            Opcode::SELECT if is_operand(1) || is_operand(2) => {
                let [test, chosen, other] = [0, 1, 2].map(|index| instruction.operand(index));
                Self::classify_choice(test.as_instruction()?, chosen, other)?
            }
            _ => {
                let call = instruction.as_call()?;
                let library_name = || {
                    call.callee()
                        .filter(|it| it.is_declaration())
                        .map(|it| it.name())
                };
                match get_intrinsic_name(call).or_else(library_name)?.as_str() {
                    "fmuladd" if is_operand(2) => Self::Binary(Opcode::FADD),
                    "__nv_fmax" | "__nv_fmaxf" => Self::Intrinsic("maxnum".to_owned()),
                    "__nv_fmin" | "__nv_fminf" => Self::Intrinsic("minnum".to_owned()),
                    name @ ("smax" | "smin" | "umax" | "umin" | "maxnum" | "minnum") => {
                        Self::Intrinsic(name.to_owned())
                    }
                    _ => return None,
                }
            }
        })
    }

    /// The operator that gives `chosen` where `test` is true, and `other` where it is false.
    fn classify_choice(test: Instruction, chosen: Value, other: Value) -> Option<Self> {
        let [for_first, for_second] = test.get_extremum_intrinsics()?;
        let name = match (test.operand(0), test.operand(1)) {
            operands if operands == (chosen, other) => for_first,
            operands if operands == (other, chosen) => for_second,
            _ => return None,
        };
        Some(Self::Intrinsic(name.to_owned()))
    }

    /// The operator of `item`, if its combiner is one instruction, or a test and a `select`.
    pub fn of(item: &Item) -> Option<Self> {
        let instruction = match item.combiner[..] {
            [instruction] => instruction,
            [_, select] if select.opcode() == Opcode::SELECT => select,
            _ => return None,
        };
        let [left, right] = item.operands.map(|load| Self::classify(instruction, *load));
        left.filter(|left| Some(left) == right.as_ref())
    }

    /// The atomic instruction for an integer operator, whose result is the same in any order.
    pub fn to_atomic(&self) -> Option<AtomicOperation> {
        Some(match self {
            Self::Binary(Opcode::ADD) => AtomicOperation::ADD,
            Self::Binary(Opcode::AND) => AtomicOperation::AND,
            Self::Binary(Opcode::OR) => AtomicOperation::OR,
            Self::Binary(Opcode::XOR) => AtomicOperation::XOR,
            Self::Intrinsic(name) if name == "smax" => AtomicOperation::MAX,
            Self::Intrinsic(name) if name == "smin" => AtomicOperation::MIN,
            Self::Intrinsic(name) if name == "umax" => AtomicOperation::UMAX,
            Self::Intrinsic(name) if name == "umin" => AtomicOperation::UMIN,
            _ => return None,
        })
    }
}

/// `*address = *address operator ...`, where nothing else uses the old value or the new one.
#[derive(Clone, Copy)]
pub struct Update<'m> {
    pub load: Instruction<'m>,
    pub store: Instruction<'m>,
}

/// The accesses to a copy of an item, other than those that reduce it.
pub struct CopyAccesses<'m> {
    /// The store that sets each element to a constant.
    pub initializer: Instruction<'m>,
    pub others: Set<Instruction<'m>>,
}

impl<'m> CopyAccesses<'m> {
    /// `None` if an access is unknown, or the initializer is not the only store of a constant.
    pub fn find(item: &Item<'m>, graph: &CallGraph<'m>) -> Option<Self> {
        let mut escape = EscapeAnalysis::new(graph);
        if escape.analyze(item.private).all().contains(Access::CAPTURE) {
            return None;
        }
        let mut others = escape.into_accesses();
        // The accesses in a callee or a loop's body are listed themselves.
        others.retain(|&access| {
            let is_listed_call = access.as_call().is_some_and(|call| match Entry::of(call) {
                Some(Entry::ParallelReduce | Entry::TeamsReduce) => true,
                Some(entry) => entry.get_loop_body_index().is_some(),
                None => false,
            });
            !is_listed_call && access != item.operands[1]
        });
        let is_initializer = |access: &Instruction| {
            access.opcode() == Opcode::STORE && access.operand(0).is_constant()
        };
        let [initializer] = Vec::from_iter(others.iter().copied().filter(is_initializer))[..]
        else {
            return None;
        };
        others.shift_remove(&initializer);
        (initializer.operand(0).ty() == item.element).then_some(Self {
            initializer,
            others,
        })
    }

    /// The value of each element before the first update.
    pub fn get_identity(&self) -> Value<'m> {
        self.initializer.operand(0)
    }

    /// The other accesses, if all are updates by the operator of `item`, and are in `functions`.
    pub fn find_updates(
        &self,
        item: &Item<'m>,
        functions: &[Function<'m>],
    ) -> Option<Vec<Update<'m>>> {
        let operator = Operator::of(item)?;
        let loads = (self.others.iter()).filter(|access| access.opcode() == Opcode::LOAD);
        let updates: Vec<_> = loads
            .map(|&load| {
                let is_own = functions.contains(&load.function()) && load.ty() == item.element;
                self.match_update(load, &operator).filter(|_| is_own)
            })
            .collect::<Option<_>>()?;
        (2 * updates.len() == self.others.len()).then_some(updates)
    }

    fn match_update(&self, load: Instruction<'m>, operator: &Operator) -> Option<Update<'m>> {
        // An access between the load and the store could change the element.
        let store = match load.following().find(|other| self.others.contains(other)) {
            Some(store) => is_operator_chain(load, store, operator).then_some(store)?,
            None => self.match_conditional_store(load, operator)?,
        };
        let address = load.operand(0);
        let is_update = store.opcode() == Opcode::STORE
            && store.operand(1) == address
            && load.is_simple_access()
            && store.is_simple_access()
            && find_underlying_objects(address).len() == 1;
        is_update.then_some(Update { load, store })
    }

    /// The store of `if (value > *address) *address = value`, where the test decides nothing else.
    fn match_conditional_store(
        &self,
        load: Instruction<'m>,
        operator: &Operator,
    ) -> Option<Instruction<'m>> {
        let test = load.get_single_user()?.as_instruction()?;
        let branch = load.block().terminator();
        let [taken, join] = Vec::from_iter(load.block().successors())[..] else {
            return None;
        };
        let effects = taken.instructions().filter(|&other| !has_no_effect(other));
        let [store] = Vec::from_iter(effects)[..] else {
            return None;
        };
        let decides_only_store = test.get_single_user() == Some(*branch)
            && taken.predecessors().count() == 1
            && taken.successors().eq([join])
            && join.first_instruction().opcode() != Opcode::PHI
            && self.others.contains(&store);
        let choice = Operator::classify_choice(test, store.operand(0), *load)?;
        (decides_only_store && choice == *operator).then_some(store)
    }
}

/// Whether the value of `load` goes through `operator` alone, and only to `store`.
fn is_operator_chain<'m>(
    load: Instruction<'m>,
    store: Instruction<'m>,
    operator: &Operator,
) -> bool {
    let find_user = |value: Value<'m>| match Vec::from_iter(value.users())[..] {
        // A test, and the `select` that it controls.
        [first, second] => {
            [(first, second), (second, first)]
                .into_iter()
                .find_map(|(test, select)| {
                    let select = select.match_opcode(Opcode::SELECT)?;
                    (test.get_single_user()? == *select && select.operand(0) == test)
                        .then_some(select)
                })
        }
        _ => value.get_single_user()?.as_instruction(),
    };
    let mut value = *load;
    while let Some(user) = find_user(value) {
        if Operator::classify(user, value).as_ref() != Some(operator) {
            return user == store;
        }
        value = *user;
    }
    false
}

impl Update<'_> {
    /// Whether threads are likely to update different elements: the index depends on more than
    /// constants and the counters of inner loops.
    pub fn is_scattered(self) -> bool {
        let (mut pending, mut seen) = (vec![self.load.operand(0)], Set::default());
        while let Some(value) = pending.pop() {
            if value.is_constant() || !seen.insert(value) {
                continue;
            }
            let Some(instruction) = value.as_instruction() else {
                if value.ty().is_pointer() {
                    continue;
                }
                return true;
            };
            match instruction.opcode() {
                // A fixed address holds a descriptor's field, a shared scalar or a loop variable.
                Opcode::LOAD if decompose_address(instruction.operand(0)).1.is_some() => {
                    pending.extend(
                        find_stores_to(instruction.operand(0)).map(|store| store.operand(0)),
                    );
                }
                Opcode::LOAD | Opcode::CALL => return true,
                Opcode::PHI if !is_inner_counter(instruction) => return true,
                _ => pending.extend(instruction.operands()),
            }
        }
        false
    }
}

/// Whether `phi` starts at a constant, and advances by a constant.
fn is_inner_counter(phi: Instruction) -> bool {
    // flang may keep the counter in memory, and the operands are followed anyway.
    let is_step = |value: Value| {
        (value.match_opcode(Opcode::ADD)).is_some_and(|step| step.operand(1).is_constant())
    };
    phi.operand_count() == 2
        && phi.operands().any(Value::is_constant)
        && phi.operands().any(is_step)
}
