//! Which functions can run which.

use super::entry_points::{Entry, is_openmp_entry};
use crate::collections::{Map, Set};
use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;
use warpomp_llvm::{Call, Function, Module, Value};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node<'m> {
    Function(Function<'m>),
    /// Stands between the indirect calls with this many arguments and their possible targets.
    IndirectCall(usize),
}

/// Which calls to follow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Edges {
    All,
    /// Not those into a parallel region or a reduction callback, which other threads may run.
    SameThread,
}

/// An over-approximation of a module's calls. A function that refers to another may call it, and
/// an indirect call may reach any address-taken function that has as many parameters.
pub struct CallGraph<'m> {
    graph: DiGraph<Node<'m>, Edges>,
    indices: Map<Node<'m>, NodeIndex>,
}

/// Whether `function` can be called through a pointer. The runtime calls its callbacks only on
/// behalf of the function that passes them.
fn is_address_taken(function: Value) -> bool {
    function.users().any(|user| match user.as_call() {
        Some(call) => {
            call.arguments().any(|argument| argument == function)
                && !call.callee().is_some_and(is_openmp_entry)
        }
        None if user.as_function().is_some() => is_address_taken(user),
        None => true,
    })
}

impl<'m> CallGraph<'m> {
    pub fn new(module: &'m Module) -> Self {
        let mut graph = Self {
            graph: DiGraph::new(),
            indices: Map::default(),
        };
        for function in module.functions() {
            graph.add_node(Node::Function(function));
        }
        for function in module.definitions() {
            graph.add_edges_from(function);
        }
        let arities: Vec<_> = (graph.indices.keys())
            .filter_map(|node| match node {
                Node::IndirectCall(arity) => Some(*arity),
                Node::Function(_) => None,
            })
            .collect();
        let functions = module.functions();
        for target in
            functions.filter(|&target| !arities.is_empty() && is_address_taken(target.into()))
        {
            let count = target.parameter_count();
            for &arity in &arities {
                if arity == count || (arity > count && target.is_variadic()) {
                    graph.add_edge(
                        Node::IndirectCall(arity),
                        Node::Function(target),
                        Edges::SameThread,
                    );
                }
            }
        }
        graph
    }

    fn add_node(&mut self, node: Node<'m>) -> NodeIndex {
        *self
            .indices
            .entry(node)
            .or_insert_with(|| self.graph.add_node(node))
    }

    fn add_edge(&mut self, source: Node<'m>, target: Node<'m>, kind: Edges) {
        let (source, target) = (self.add_node(source), self.add_node(target));
        self.graph.add_edge(source, target, kind);
    }

    fn add_edges_from(&mut self, function: Function<'m>) {
        let mut targets = Set::default();
        for instruction in function.instructions() {
            let call = instruction.as_call();
            if let Some(call) = call.filter(|call| call.is_indirect()) {
                targets.insert((Node::IndirectCall(call.argument_count()), false));
            }
            for target in instruction.operands().filter_map(Value::as_function) {
                let is_for_other_threads = call.is_some_and(|call| {
                    call.callee() != Some(target)
                        && matches!(
                            Entry::of(call),
                            Some(Entry::Fork | Entry::ParallelReduce | Entry::TeamsReduce)
                        )
                });
                targets.insert((Node::Function(target), is_for_other_threads));
            }
        }
        for (target, is_for_other_threads) in targets {
            let kind = if is_for_other_threads {
                Edges::All
            } else {
                Edges::SameThread
            };
            self.add_edge(Node::Function(function), target, kind);
        }
    }

    fn get_function(&self, index: NodeIndex) -> Option<Function<'m>> {
        match self.graph[index] {
            Node::Function(function) => Some(function),
            Node::IndirectCall(_) => None,
        }
    }

    fn traverse(
        &self,
        roots: impl IntoIterator<Item = Function<'m>>,
        edges: Edges,
        direction: Direction,
    ) -> Set<Function<'m>> {
        let roots = roots.into_iter();
        let mut reached: Set<_> = roots
            .map(|root| self.indices[&Node::Function(root)])
            .collect();
        let mut position = 0;
        while let Some(&index) = reached.get_index(position) {
            for edge in self.graph.edges_directed(index, direction) {
                if edges == Edges::All || *edge.weight() == Edges::SameThread {
                    reached.extend([edge.source(), edge.target()]);
                }
            }
            position += 1;
        }
        reached
            .into_iter()
            .filter_map(|index| self.get_function(index))
            .collect()
    }

    /// `roots`, and all functions that they can reach.
    pub fn find_callees(
        &self,
        roots: impl IntoIterator<Item = Function<'m>>,
        edges: Edges,
    ) -> Set<Function<'m>> {
        self.traverse(roots, edges, Direction::Outgoing)
    }

    /// `targets`, and all functions that can reach one.
    pub fn find_callers(
        &self,
        targets: impl IntoIterator<Item = Function<'m>>,
        edges: Edges,
    ) -> Set<Function<'m>> {
        self.traverse(targets, edges, Direction::Incoming)
    }

    /// The functions that are live while their thread calls one of `entries`.
    pub fn find_entry_callers(&self, module: &'m Module, entries: &[Entry]) -> Set<Function<'m>> {
        let targets = entries
            .iter()
            .flat_map(|entry| entry.find_functions(module));
        let mut callers = self.find_callers(targets, Edges::SameThread);
        callers.retain(|function| !function.is_declaration());
        callers
    }

    /// The functions that `call` may call.
    pub fn find_targets(&self, call: Call<'m>) -> Vec<Function<'m>> {
        if !call.is_indirect() {
            return Vec::from_iter(call.callee());
        }
        let targets = self
            .graph
            .neighbors(self.indices[&Node::IndirectCall(call.argument_count())]);
        targets
            .filter_map(|index| self.get_function(index))
            .collect()
    }

    /// All functions, callees before callers, each with whether it can reach itself.
    pub fn sort_bottom_up(&self) -> Vec<(Function<'m>, bool)> {
        let mut sorted = Vec::new();
        for component in petgraph::algo::kosaraju_scc(&self.graph) {
            let is_cycle =
                component.len() > 1 || self.graph.contains_edge(component[0], component[0]);
            let functions = component
                .into_iter()
                .filter_map(|index| self.get_function(index));
            sorted.extend(functions.map(|function| (function, is_cycle)));
        }
        sorted
    }
}
