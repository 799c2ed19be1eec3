//! The call graph of an image's PTX.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use warpomp_cubin::PtxUnit;
use warpomp_ptx::{Operand, Statement};

/// A summary of one function's own instructions.
#[derive(Default)]
pub struct Function<'a> {
    pub text: &'a str,
    /// Instructions that are block barriers.
    pub barrier_count: u32,
    callees: Vec<&'a str>,
    has_indirect_call: bool,
}

impl Function<'_> {
    pub fn calls_malloc(&self) -> bool {
        self.callees.contains(&"malloc")
    }
}

#[derive(Default)]
pub struct CallGraph<'a> {
    functions: HashMap<&'a str, Function<'a>>,
    /// The possible callees of an indirect call.
    address_taken: Vec<&'a str>,
}

impl<'a> CallGraph<'a> {
    pub fn from_ptx(units: &'a [PtxUnit]) -> Result<Self> {
        let mut graph = Self::default();
        for unit in units {
            let module = warpomp_ptx::parse(&unit.text)?;
            let callable = module
                .functions
                .iter()
                .filter(|function| !function.is_kernel);
            let mut callable: HashMap<_, _> = callable
                .map(|function| (function.name, function.name))
                .collect();
            callable.extend(module.aliases.iter().copied());

            let relocations = module
                .variables
                .iter()
                .flat_map(|variable| &variable.relocations);
            graph
                .address_taken
                .extend(relocations.filter_map(|entry| callable.get(entry.symbol)));
            for definition in &module.functions {
                if let Some(body) = &definition.body {
                    let text = &unit.text[definition.span.clone()];
                    let function = graph.analyze_body(text, body, &callable);
                    graph.functions.insert(definition.name, function);
                }
            }
        }
        graph.address_taken.sort_unstable();
        graph.address_taken.dedup();
        Ok(graph)
    }

    fn analyze_body(
        &mut self,
        text: &'a str,
        body: &[Statement<'a>],
        callable: &HashMap<&str, &'a str>,
    ) -> Function<'a> {
        let mut function = Function {
            text,
            ..Function::default()
        };
        for statement in body {
            let Statement::Instruction(instruction) = statement else {
                continue;
            };
            let referenced_function =
                instruction
                    .operands
                    .iter()
                    .find_map(|operand| match operand {
                        Operand::Name(name, _) if !name.starts_with('%') => {
                            callable.get(name).copied()
                        }
                        _ => None,
                    });
            let mut opcode = instruction.opcode.split('.');
            match (opcode.next(), referenced_function) {
                (Some("call"), Some(callee)) => function.callees.push(callee),
                (Some("call"), None) => function.has_indirect_call = true,
                (Some("bar" | "barrier"), _) if opcode.next() != Some("warp") => {
                    function.barrier_count += 1
                }
                _ => self.address_taken.extend(referenced_function),
            }
        }
        function
    }

    /// The kernel, then its transitive callees. Empty if the image holds no PTX for it.
    pub fn find_reachable_functions(&self, kernel: &str) -> Vec<&Function<'a>> {
        let (mut reachable, mut visited, mut worklist) = (Vec::new(), HashSet::new(), vec![kernel]);
        let mut indirect_callees = self.address_taken.iter();
        while let Some(name) = worklist.pop() {
            if let Some(function) = self.functions.get(name).filter(|_| visited.insert(name)) {
                reachable.push(function);
                worklist.extend(&function.callees);
                if function.has_indirect_call {
                    worklist.extend(&mut indirect_callees);
                }
            }
        }
        reachable
    }
}
