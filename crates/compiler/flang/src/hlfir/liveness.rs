//! Decides whether the program may read the value that a scalar variable has after an operation.

use super::groups::Group;
use crate::mlir::{Block, Module, Op, Value};

/// Operations that run their body at most once.
const STRAIGHT_LINE_OPERATIONS: [&str; 6] = [
    "fir.if",
    "func.func",
    "omp.parallel",
    "omp.target",
    "omp.target_data",
    "omp.teams",
];

/// What some code does first with the variable.
#[derive(Clone, Copy, PartialEq)]
enum Access {
    /// On some path, it reads the value or passes the address on.
    MayRead,
    /// On every path, it assigns the variable.
    Overwrites,
    Neither,
}

struct Search<'a> {
    module: &'a Module,
    /// The values that denote the variable, or a target region's copy of it.
    aliases: Vec<Value>,
}

impl Search<'_> {
    fn collect_aliases(&mut self, scope: Op) {
        let module = self.module;
        for op in module.iter_descendants(scope) {
            if matches!(&*module[op].name, "hlfir.declare" | "omp.map.info")
                && self.aliases.contains(&module[op].operands[0])
            {
                self.aliases.extend(&module[op].results);
            } else if module[op].is("omp.target") {
                let mut mappings = module.list_mappings(op, Group::Map);
                mappings.retain(|mapping| self.aliases.contains(&module[mapping.op].results[0]));
                self.aliases
                    .extend(mappings.iter().map(|mapping| mapping.argument));
            }
        }
    }

    fn classify_operation(&self, op: Op) -> Access {
        let (module, operation) = (self.module, &self.module[op]);
        if operation
            .operands
            .iter()
            .any(|operand| self.aliases.contains(operand))
        {
            let is_alias = |value: &Value| self.aliases.contains(value);
            if module.get_destination(op).is_some() && !is_alias(&operation.operands[0]) {
                return Access::Overwrites;
            }
            let entries = module.list_private_entries(op);
            let is_read = match entries.iter().find(|entry| is_alias(&entry.original)) {
                Some(entry) => module.find_firstprivate_variable(op, entry).is_some(),
                None if operation.is("omp.map.info") => !module.is_by_value(op),
                None => !operation.is("hlfir.declare") && !operation.is("omp.target"),
            };
            if is_read {
                return Access::MayRead;
            }
        }
        // A region may not run, so its assignments do not count.
        match self.may_read_in_regions(op) {
            true => Access::MayRead,
            false => Access::Neither,
        }
    }

    fn may_read_in_regions(&self, op: Op) -> bool {
        let mut entry_blocks = self.module[op]
            .regions
            .iter()
            .filter_map(|region| region.first());
        entry_blocks.any(|&block| self.classify_paths(block, 0) == Access::MayRead)
    }

    /// The access on the paths from the operation at `start` in `block` to the end of its region.
    fn classify_paths(&self, block: Block, start: usize) -> Access {
        let (mut pending, mut visited) = (vec![(block, start)], Vec::new());
        let mut result = Access::Overwrites;
        while let Some((block, start)) = pending.pop() {
            let operations = &self.module[block].operations;
            let mut accesses = operations[start..]
                .iter()
                .map(|&op| self.classify_operation(op));
            match accesses.find(|&access| access != Access::Neither) {
                Some(Access::MayRead) => return Access::MayRead,
                Some(_) => continue,
                None => {}
            }
            let successors = operations
                .last()
                .map_or(&[][..], |&last| &self.module[last].successors);
            if successors.is_empty() {
                result = Access::Neither;
            }
            for &successor in successors {
                if !visited.contains(&successor) {
                    visited.push(successor);
                    pending.push((successor, 0));
                }
            }
        }
        result
    }
}

impl Module {
    /// Whether only the code in `scope` can access the variable of `declaration`.
    fn is_local(&self, declaration: Op, scope: Op) -> bool {
        let storage = self[declaration].operands[0];
        let is_copy = (self.list_mappings(scope, Group::Map).iter())
            .any(|mapping| mapping.argument == storage && self.is_by_value(mapping.op))
            || self
                .iter_ancestors(declaration)
                .any(|op| self.get_arguments(op, Group::Private).contains(&storage));
        let is_aliased = ["target", "volatile", "internal_assoc"]
            .iter()
            .any(|attribute| self.has_fortran_attribute(declaration, attribute));
        !is_aliased && (is_copy || self.find_definition(storage, "fir.alloca").is_some())
    }

    /// Whether the program may read the value that the scalar at `address` has after `op`.
    pub fn is_live_after(&self, op: Op, address: Value) -> bool {
        let declaration = self.find_declaration(address);
        let scope =
            declaration.and_then(|own| self.find_enclosing(own, &["func.func", "omp.target"]));
        let (Some(declaration), Some(scope)) = (declaration, scope) else {
            return true;
        };
        if !self.is_local(declaration, scope) {
            return true;
        }
        let mut search = Search {
            module: self,
            aliases: vec![self[declaration].operands[0]],
        };
        search.collect_aliases(scope);
        let mut inner = op;
        for parent in self.iter_ancestors(op) {
            let (block, index) = self.get_position(inner);
            match search.classify_paths(block, index + 1) {
                Access::Neither if parent != scope => {}
                access => return access == Access::MayRead,
            }
            if !STRAIGHT_LINE_OPERATIONS.contains(&self[parent].name.as_str())
                && search.may_read_in_regions(parent)
            {
                return true;
            }
            inner = parent;
        }
        true
    }
}
