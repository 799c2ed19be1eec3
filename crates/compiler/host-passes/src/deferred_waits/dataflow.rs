//! Decides which constructs are deferrable, and where the waits go.
//!
//! A program point is *open* if a path leads from it to a construct without an observer, and
//! *pending* if kernels may be unfinished there. A construct before an open point is deferrable. An
//! edge from a pending point to one that is not open gets a wait, so no observer is pending. Each
//! property is the least fixed point over all routines.

use warpomp_llvm::{Block, Call, Function, Instruction, Opcode};

use super::program::{Node, Routine, Step, find_call_sites};

/// A function that may return with unfinished kernels, if its caller permits that.
pub struct DeferringFunction<'m> {
    pub function: Function<'m>,
    /// The calls that permit it. After any other call, the function waits at `pending_returns`.
    pub permitting_calls: Vec<Call<'m>>,
    pub pending_returns: Vec<Instruction<'m>>,
}

#[derive(Default)]
pub struct Edits<'m> {
    pub deferrable_constructs: Vec<Call<'m>>,
    /// A wait precedes each.
    pub wait_points: Vec<Instruction<'m>>,
    pub deferring_functions: Vec<DeferringFunction<'m>>,
}

/// What is known of one routine.
struct Facts {
    /// An observer other than an abort can precede its first construct.
    starts_with_observer: bool,
    is_return_open: bool,
    /// By node, at its start.
    is_open: Vec<bool>,
    /// By node, before any wait at its start.
    is_pending: Vec<bool>,
}

struct Analysis<'a, 'm> {
    routines: &'a [Routine<'m>],
    facts: Vec<Facts>,
    is_changed: bool,
}

pub fn plan_edits<'m>(routines: &[Routine<'m>]) -> Edits<'m> {
    let create_facts = |routine: &Routine| Facts {
        starts_with_observer: false,
        // It returns pending only to a caller that was.
        is_return_open: !routine.has_constructs,
        is_open: vec![false; routine.nodes.len()],
        is_pending: Vec::from_iter(
            (0..routine.nodes.len()).map(|index| index == 0 && routine.is_mapper),
        ),
    };
    let mut analysis = Analysis {
        routines,
        facts: routines.iter().map(create_facts).collect(),
        is_changed: false,
    };
    analysis.iterate_to_fixed_point(Analysis::find_leading_observer);
    analysis.iterate_to_fixed_point(Analysis::propagate_open_points);
    analysis.iterate_to_fixed_point(Analysis::propagate_pending_points);
    analysis.collect_edits()
}

/// Sets `fact` if `holds`, and returns whether that changed it.
fn establish_fact(fact: &mut bool, holds: bool) -> bool {
    holds && !std::mem::replace(fact, true)
}

impl<'m> Analysis<'_, 'm> {
    fn iterate_to_fixed_point(&mut self, update_routine: fn(&mut Self, usize)) {
        loop {
            for index in 0..self.routines.len() {
                update_routine(self, index);
            }
            if !std::mem::take(&mut self.is_changed) {
                return;
            }
        }
    }

    fn find_leading_observer(&mut self, routine_index: usize) {
        let nodes = &self.routines[routine_index].nodes;
        let (mut worklist, mut is_visited) = (vec![0], vec![false; nodes.len()]);
        let mut has_observer = false;
        while let Some(index) = worklist.pop() {
            if !establish_fact(&mut is_visited[index], true) {
                continue;
            }
            let barrier = nodes[index].steps.iter().find(|step| match step {
                Step::Call(_, callee) => self.facts[*callee].starts_with_observer,
                _ => true,
            });
            match barrier {
                Some(Step::Observer | Step::Call(..)) => has_observer = true,
                Some(Step::Abort | Step::Construct(..) | Step::Return(_)) => {}
                None => worklist.extend(&nodes[index].successors),
            }
        }
        self.is_changed |= establish_fact(
            &mut self.facts[routine_index].starts_with_observer,
            has_observer,
        );
    }

    /// Whether the point before each step of `node` is open, and then the point at its end.
    fn list_open_points(&self, routine_index: usize, node: &Node) -> Vec<bool> {
        let facts = &self.facts[routine_index];
        let is_end_open = node.successors.iter().any(|&index| facts.is_open[index]);
        let mut is_open = vec![is_end_open; node.steps.len() + 1];
        for (index, step) in node.steps.iter().enumerate().rev() {
            is_open[index] = match *step {
                Step::Observer | Step::Abort => false,
                Step::Construct(..) => true,
                Step::Return(_) => facts.is_return_open,
                Step::Call(_, callee_index) => {
                    let (callee, facts) = (&self.routines[callee_index], &self.facts[callee_index]);
                    facts.is_open[0]
                        && (callee.is_exact || !facts.starts_with_observer)
                        && (callee.has_constructs || is_open[index + 1])
                }
            };
        }
        is_open
    }

    fn propagate_open_points(&mut self, routine_index: usize) {
        let routines = self.routines;
        for (node_index, node) in routines[routine_index].nodes.iter().enumerate().rev() {
            let is_open = self.list_open_points(routine_index, node);
            self.is_changed |= establish_fact(
                &mut self.facts[routine_index].is_open[node_index],
                is_open[0],
            );
            for (step, &is_open_after) in node.steps.iter().zip(&is_open[1..]) {
                if let Step::Call(_, callee) = *step
                    && is_open_after
                    && !self.facts[callee].is_return_open
                    && can_take_permission(&routines[callee])
                {
                    self.facts[callee].is_return_open = true;
                    self.is_changed = true;
                }
            }
        }
    }

    /// Whether the point before each step of a node is pending, and then the point at its end.
    fn list_pending_points(&self, routine_index: usize, node_index: usize) -> Vec<bool> {
        let (facts, node) = (
            &self.facts[routine_index],
            &self.routines[routine_index].nodes[node_index],
        );
        let is_open = self.list_open_points(routine_index, node);
        let mut is_pending = vec![facts.is_pending[node_index] && is_open[0]];
        for (index, step) in node.steps.iter().enumerate() {
            is_pending.push(match *step {
                Step::Construct(_, is_markable) => is_markable && is_open[index + 1],
                Step::Call(_, callee) if self.routines[callee].has_constructs => is_open[index + 1],
                _ => is_pending[index],
            });
        }
        is_pending
    }

    fn propagate_pending_points(&mut self, routine_index: usize) {
        let routines = self.routines;
        for (node_index, node) in routines[routine_index].nodes.iter().enumerate() {
            let is_pending = self.list_pending_points(routine_index, node_index);
            for (step, &is_pending) in node.steps.iter().zip(&is_pending) {
                if let Step::Call(_, callee) = *step {
                    self.is_changed |=
                        establish_fact(&mut self.facts[callee].is_pending[0], is_pending);
                }
            }
            for &successor in &node.successors {
                let fact = &mut self.facts[routine_index].is_pending[successor];
                self.is_changed |= establish_fact(fact, is_pending[node.steps.len()]);
            }
        }
    }

    fn collect_edits(&self) -> Edits<'m> {
        let mut edits = Edits::default();
        let create_function = |routine: &Routine<'m>| DeferringFunction {
            function: routine.function,
            permitting_calls: Vec::new(),
            pending_returns: Vec::new(),
        };
        let mut functions = Vec::from_iter(self.routines.iter().map(create_function));
        for (routine_index, (routine, facts)) in self.routines.iter().zip(&self.facts).enumerate() {
            for (node_index, node) in routine.nodes.iter().enumerate() {
                // A block that only holds `unreachable` informs the optimizer, and is never run.
                let is_run = !(node.steps.is_empty() && node.successors.is_empty());
                if facts.is_pending[node_index] && !facts.is_open[node_index] && is_run {
                    edits.wait_points.push(find_insertion_point(node.block));
                }
                let is_pending = self.list_pending_points(routine_index, node_index);
                for (index, &step) in node.steps.iter().enumerate() {
                    let (is_pending_before, is_pending_after) =
                        (is_pending[index], is_pending[index + 1]);
                    match step {
                        // Another file's body does not wait on a path that has no construct.
                        Step::Call(call, callee)
                            if is_pending_before
                                && !is_pending_after
                                && !self.routines[callee].is_exact =>
                        {
                            let after_invoke =
                                || find_insertion_point(routine.nodes[node.successors[0]].block);
                            edits
                                .wait_points
                                .push(call.next().unwrap_or_else(after_invoke));
                        }
                        _ if !is_pending_after => {}
                        Step::Observer | Step::Abort => unreachable!("a pending point is open"),
                        Step::Construct(call, _) => edits.deferrable_constructs.push(call),
                        Step::Call(call, callee) => functions[callee].permitting_calls.push(call),
                        Step::Return(instruction) if routine.has_constructs => {
                            functions[routine_index].pending_returns.push(instruction)
                        }
                        Step::Return(_) => {}
                    }
                }
            }
        }
        functions.retain(|function| !function.pending_returns.is_empty());
        edits.deferring_functions = functions;
        edits
    }
}

fn find_insertion_point(block: Block<'_>) -> Instruction<'_> {
    let mut instructions = block.instructions();
    let first = instructions.find(|instruction| instruction.opcode() != Opcode::PHI);
    first.expect("a block has a terminator")
}

/// Another file's body leaves a permission unread. Ours must then run only where it is inlined, after
/// a direct call has replaced that permission.
fn can_take_permission(routine: &Routine) -> bool {
    let function = routine.function;
    let is_only_called = |call: Call| !call.arguments().any(|argument| argument == function.into());
    routine.is_exact
        || find_call_sites(function)
            .filter(|&call| is_only_called(call))
            .count()
            == function.users().count()
}
