//! Finds Fortran's variables, their definitions and the code that runs on the device.

use crate::mlir::{Attribute, Module, Op, Value};

/// Operations whose result refers to their first operand.
const ALIASING_OPERATIONS: [&str; 7] = [
    "fir.convert",
    "fir.embox",
    "fir.emboxchar",
    "fir.rebox",
    "fir.unboxchar",
    "hlfir.declare",
    "hlfir.designate",
];

/// The name that the source has for a variable. Only the scopes in its `unique_name` have capitals.
pub fn get_source_name(unique_name: &str) -> &str {
    unique_name
        .rsplit(char::is_uppercase)
        .next()
        .unwrap_or(unique_name)
}

impl Module {
    /// The build error for `op`, which no edit can correct.
    pub fn build_error(&self, op: Op, problem: &str, workaround: &str) -> anyhow::Error {
        anyhow::anyhow!("{}: {problem}; {workaround}", self.format_location(op))
    }

    /// Whether two operations come from one directive, as the leaves of a combined construct do.
    pub fn is_same_directive(&self, first: Op, second: Op) -> bool {
        let source_line = self.find_source_line(first);
        source_line.is_some() && source_line == self.find_source_line(second)
    }

    /// The integer that `value` holds, if it is a constant.
    pub fn get_constant(&self, value: Value) -> Option<i64> {
        match self[self.find_definition(value, "arith.constant")?].get_attribute("value")? {
            Attribute::Integer(constant, _) => Some(*constant),
            _ => None,
        }
    }

    /// The declaration whose result `value` is.
    pub fn find_declaration(&self, value: Value) -> Option<Op> {
        self.find_definition(value, "hlfir.declare")
    }

    pub fn get_unique_name(&self, declaration: Op) -> &str {
        self[declaration].get_text("uniq_name")
    }

    /// Whether a declaration or designator has a Fortran attribute, such as `optional`.
    pub fn has_fortran_attribute(&self, op: Op, attribute: &str) -> bool {
        self[op].has_keyword("fortran_attrs", attribute)
    }

    /// The declarations that `op` can see of the variable `unique_name`, innermost first.
    pub fn list_visible_declarations(&self, op: Op, unique_name: &str) -> Vec<Op> {
        let mut declarations = self.list_preceding(op);
        declarations.retain(|&own| {
            self[own].is("hlfir.declare") && self.get_unique_name(own) == unique_name
        });
        declarations
    }

    /// The declaration in `construct` of the variable that its block `argument` holds.
    pub fn find_argument_declaration(&self, construct: Op, argument: Value) -> Option<Op> {
        self.iter_descendants(construct).find(|&op| {
            let mut definition = Some(op).filter(|&op| self[op].is("hlfir.declare"));
            while let Some(&source) = definition.and_then(|op| self[op].operands.first()) {
                if source == argument {
                    return true;
                }
                definition = self[source].definition.filter(|&op| {
                    matches!(
                        &*self[op].name,
                        "fir.load" | "fir.unboxchar" | "fir.convert" | "fir.box_addr"
                    )
                });
            }
            false
        })
    }

    /// The address that `op` assigns to, if it is an assignment or a store.
    pub fn get_destination(&self, op: Op) -> Option<Value> {
        matches!(&*self[op].name, "hlfir.assign" | "fir.store").then(|| self[op].operands[1])
    }

    /// Whether `op` calls a procedure of the program. No Fortran name starts with an underscore.
    pub fn is_procedure_call(&self, op: Op) -> bool {
        matches!(&*self[op].name, "fir.call" | "fir.dispatch")
            && !self[op].get_text("callee").starts_with("_Fortran")
    }

    /// Whether `target` assigns to its `argument`, or passes it to a procedure that may define it.
    /// `declaration` declares the variable outside `target`.
    pub fn is_written(&self, target: Op, argument: Value, declaration: Option<Op>) -> bool {
        // Any other dummy argument may be associated with a literal, which cannot be written back.
        let may_define = declaration.is_some_and(|op| {
            let has_attribute = |attribute| self.has_fortran_attribute(op, attribute);
            let is_dummy = self[op]
                .operands
                .iter()
                .any(|&own| &*self[own].ty == "!fir.dscope");
            !has_attribute("parameter")
                && (!is_dummy
                    || ["intent_out", "intent_inout", "value"]
                        .into_iter()
                        .any(has_attribute))
        });
        let mut aliases = vec![argument];
        self.iter_descendants(target).any(|op| {
            let operation = &self[op];
            if ALIASING_OPERATIONS.contains(&operation.name.as_str())
                && aliases.contains(&operation.operands[0])
            {
                aliases.extend(&operation.results);
            }
            self.get_destination(op)
                .is_some_and(|address| aliases.contains(&address))
                || (may_define
                    && self.is_procedure_call(op)
                    && operation
                        .operands
                        .iter()
                        .any(|operand| aliases.contains(operand)))
        })
    }

    /// Whether a thread of `target` writes to its `argument` atomically or in a critical section.
    pub fn is_synchronised(&self, target: Op, argument: Value) -> bool {
        self.iter_descendants(target).any(|op| {
            let address = match &*self[op].name {
                "omp.atomic.update" | "omp.atomic.write" => Some(self[op].operands[0]),
                _ => (self.get_destination(op))
                    .filter(|_| self.find_enclosing(op, &["omp.critical"]).is_some()),
            };
            (address.and_then(|address| self[address].definition))
                .is_some_and(|definition| self[definition].operands.first() == Some(&argument))
        })
    }

    /// The operations that end an iteration of `loop_nest`.
    pub fn list_iteration_exits(&self, loop_nest: Op) -> Vec<Op> {
        self.iter_children(loop_nest)
            .filter(|&op| self[op].is("omp.yield"))
            .collect()
    }

    pub fn is_device_code(&self, op: Op) -> bool {
        self.find_enclosing(op, &["omp.target", "func.func"])
            .is_some_and(|scope| {
                self[scope].is("omp.target")
                    || ["any", "nohost"]
                        .iter()
                        .any(|kind| self[scope].has_keyword("omp.declare_target", kind))
            })
    }
}
