//! The call graph.

use super::call::Call;
use super::module::Module;
use super::text;
use std::collections::{BTreeSet, HashMap};

/// A conservative call graph. A function that references another may call it, and an
/// indirect call may reach any function whose address is taken.
pub struct CallGraph {
    callers: HashMap<String, BTreeSet<String>>,
}

/// The node between an indirect call and its possible targets; no function has this name.
const INDIRECT_NODE: &str = "";

impl CallGraph {
    /// The graph of `module`.
    pub fn new(module: &Module) -> Self {
        let mut graph = Self {
            callers: HashMap::new(),
        };
        for (_, line) in module
            .variables()
            .filter(|(name, _)| !name.starts_with("llvm."))
        {
            text::find_symbols(line)
                .skip(1)
                .for_each(|symbol| graph.add_edge(INDIRECT_NODE, symbol));
        }
        for function in &module.functions {
            for line in &function.body {
                let call = Call::parse(line);
                if call.as_ref().is_some_and(Call::is_indirect) {
                    graph.add_edge(&function.name, INDIRECT_NODE);
                }
                let is_direct = call.is_some_and(|call| call.get_callee_name().is_some());
                for (index, symbol) in text::find_symbols(line).enumerate() {
                    graph.add_edge(&function.name, symbol);
                    if index > 0 || !is_direct {
                        graph.add_edge(INDIRECT_NODE, symbol);
                    }
                }
            }
        }
        graph
    }

    fn add_edge(&mut self, caller: &str, callee: &str) {
        let callers = self.callers.entry(callee.to_owned()).or_default();
        callers.insert(caller.to_owned());
    }

    /// The direct and transitive callers of `targets`.
    pub fn find_callers<'a>(&self, targets: impl IntoIterator<Item = &'a str>) -> BTreeSet<&str> {
        let mut visited = BTreeSet::new();
        let mut worklist: Vec<_> = targets
            .into_iter()
            .filter_map(|target| self.callers.get(target))
            .collect();
        while let Some(callers) = worklist.pop() {
            let unvisited = callers
                .iter()
                .filter(|caller| visited.insert(caller.as_str()));
            worklist.extend(unvisited.filter_map(|caller| self.callers.get(caller)));
        }
        visited.remove(INDIRECT_NODE);
        visited
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_indirect_call_reaches_only_what_has_its_address_taken() {
        let source = "@table = global ptr @listed\n\
            define void @a(ptr %p) {\n  call void %p()\n}\n\
            define void @b() {\n  call void @called(ptr @passed)\n}\n";
        let graph = CallGraph::new(&Module::parse(source).unwrap());
        assert_eq!(Vec::from_iter(graph.find_callers(["listed"])), ["a"]);
        assert_eq!(Vec::from_iter(graph.find_callers(["called"])), ["b"]);
        assert_eq!(Vec::from_iter(graph.find_callers(["passed"])), ["a", "b"]);
    }
}
