//! Tells what HLFIR does not: an explicit `firstprivate` from an implicit one, and a `loop` construct
//! from those that it is converted to.
//!
//! flang's parse tree has the clauses but no source locations. Its constructs have the same order
//! as the operations in the host's HLFIR, which have locations. flang dumps the tree only if a
//! workaround queries it.

use std::cell::OnceCell;

use anyhow::Result;

use crate::hlfir::{Group, get_source_name};
use crate::job::{Job, capture_dump};
use crate::mlir::{Module, Op};
use crate::parse_tree::Node;

/// The variables to which the clauses of one construct give the attribute that a workaround queries:
/// `private` on a loop, and `firstprivate` on anything else.
#[derive(Default, Debug, PartialEq)]
struct Construct {
    /// The operation that it is lowered to.
    operation: &'static str,
    variables: Vec<String>,
    common_blocks: Vec<String>,
    /// Whether every other variable has the attribute too.
    is_default: bool,
}

const LOOP_NEST: &str = "omp.loop_nest";

fn parse_construct(directive: &Node, operation: &'static str) -> Construct {
    let mut construct = Construct {
        operation,
        ..Construct::default()
    };
    let queried_clause = if operation == LOOP_NEST {
        "Private"
    } else {
        "Firstprivate"
    };
    let mut clause = "";
    for child in &directive.children {
        clause = child.get_label_after("OmpClause").unwrap_or(clause);
        let nodes = child.list_subtree();
        let has_value = |value: &str| nodes.iter().any(|node| node.value == value);
        match clause {
            _ if clause == queried_clause && child.has_label("Name") => {
                match child.has_label("Designator") {
                    true => construct.variables.push(child.value.clone()),
                    false => construct.common_blocks.push(child.value.clone()),
                }
            }
            _ if operation == LOOP_NEST => {}
            "Default" if operation != "omp.target" => {
                construct.is_default |= has_value("Firstprivate")
            }
            // Only character variables are queried, and OpenMP does not count them as scalars.
            "Defaultmap" => {
                construct.is_default |= has_value("Firstprivate") && !has_value("Scalar")
            }
            _ => {}
        }
    }
    construct
}

fn parse_constructs(parse_tree: &str) -> Vec<Construct> {
    let (root, mut constructs) = (Node::parse(parse_tree), Vec::new());
    let nodes = root.list_subtree();
    // In flang 23 only the enclosing node tells a loop directive from another.
    let loop_directives: Vec<_> = (nodes.iter())
        .filter(|node| node.has_label("OpenMPLoopConstruct"))
        .filter_map(|node| node.children.first())
        .collect();
    for directive in nodes {
        let is_loop = loop_directives
            .iter()
            .any(|&own| std::ptr::eq(own, directive));
        let name = directive
            .children
            .iter()
            .find(|node| node.has_label("OmpDirectiveName"));
        let Some(name) = name.filter(|_| is_loop || directive.has_label("OmpBeginDirective"))
        else {
            continue;
        };
        let leaves: Vec<_> = name.value.split(' ').collect();
        let operation = match leaves[..] {
            ["target", "data", ..] => None,
            ["target", ..] => Some("omp.target"),
            ["task"] => Some("omp.task"),
            _ => leaves.contains(&"taskloop").then_some("omp.taskloop"),
        };
        constructs.extend(operation.map(|operation| parse_construct(directive, operation)));
        if is_loop && !matches!(leaves[..], ["tile" | "unroll"]) {
            // The iteration variables of any other loop construct are private.
            constructs.push(Construct {
                is_default: !leaves.contains(&"loop"),
                ..parse_construct(directive, LOOP_NEST)
            });
        }
    }
    constructs
}

/// A symbol that a `use` statement renames.
struct Rename {
    local_name: String,
    original_name: String,
}

/// The renames in flang's dump of its symbol table, which includes the modules that a file uses.
fn parse_renames(symbols: &str) -> Vec<Rename> {
    let parse_rename = |line: &str| {
        let (symbol, details) = line.trim_start().split_once(": ")?;
        let original_name = details.strip_prefix("Use from ")?.split(' ').next()?;
        let local_name = symbol.split([' ', ',']).next()?;
        (local_name != original_name).then(|| Rename {
            local_name: local_name.to_owned(),
            original_name: original_name.to_owned(),
        })
    };
    symbols.lines().filter_map(parse_rename).collect()
}

fn get_or_try_init<T>(cell: &OnceCell<T>, initialize: impl FnOnce() -> Result<T>) -> Result<&T> {
    if let Some(value) = cell.get() {
        return Ok(value);
    }
    let value = initialize()?;
    Ok(cell.get_or_init(|| value))
}

/// The data-sharing clauses of one source file.
pub struct DataSharing<'a> {
    host_job: &'a Job,
    host: &'a Module,
    constructs: OnceCell<Vec<Construct>>,
    renames: OnceCell<Vec<Rename>>,
}

impl<'a> DataSharing<'a> {
    pub fn new(host_job: &'a Job, host: &'a Module) -> Self {
        Self {
            host_job,
            host,
            constructs: OnceCell::new(),
            renames: OnceCell::new(),
        }
    }

    /// The names that a clause can have for the variable with the unique name `variable`.
    fn list_aliases<'b>(&'b self, variable: &'b str) -> Result<Vec<&'b str>> {
        let mut aliases = vec![get_source_name(variable)];
        if variable.starts_with("_QM") && !variable.contains('F') {
            let renames = get_or_try_init(&self.renames, || {
                let symbols = capture_dump(self.host_job, "-fdebug-dump-symbols")?;
                Ok(parse_renames(&symbols))
            })?;
            while let Some(rename) = renames.iter().find(|rename| {
                aliases.contains(&rename.original_name.as_str())
                    && !aliases.contains(&rename.local_name.as_str())
            }) {
                aliases.push(&rename.local_name);
            }
        }
        Ok(aliases)
    }

    /// The indices, among `construct_count` constructs of its kind, that `op` may come from.
    fn find_indices(&self, module: &Module, op: Op, construct_count: usize) -> Vec<usize> {
        let mut operations = self.host.find_all(&[&module[op].name]);
        operations.retain(|&own| !is_generated(self.host, own));
        let locations: Vec<_> = operations
            .iter()
            .map(|&own| self.host.find_source_line(own))
            .collect();
        let location = module.find_source_line(op);
        let is_ambiguous = locations.len() != construct_count || !locations.contains(&location);
        (0..construct_count)
            .filter(|&index| is_ambiguous || locations[index] == location)
            .collect()
    }

    /// Whether the construct of `op` gives `variable`, a unique name, the attribute of a [`Construct`].
    /// There is no answer if `op` may come from constructs that differ.
    fn has_attribute(&self, module: &Module, op: Op, variable: &str) -> Result<Option<bool>> {
        let constructs = get_or_try_init(&self.constructs, || {
            let parse_tree = capture_dump(self.host_job, "-fdebug-dump-parse-tree-no-sema")?;
            Ok(parse_constructs(&parse_tree))
        })?;
        let aliases = self.list_aliases(variable)?;
        let common_block = find_common_block(module, op, variable);
        let answers: Vec<_> = (constructs.iter())
            // flang 23 has the clauses of a `taskloop` on `omp.taskloop.context`.
            .filter(|construct| module[op].name.trim_end_matches(".context") == construct.operation)
            .map(|construct| {
                construct.is_default
                    || (construct.variables.iter()).any(|name| aliases.contains(&name.as_str()))
                    || (construct.common_blocks.iter()).any(|name| Some(&**name) == common_block)
            })
            .collect();
        let mut candidates = self
            .find_indices(module, op, answers.len())
            .into_iter()
            .map(|index| answers[index]);
        Ok(candidates
            .next()
            .filter(|&first| candidates.all(|answer| answer == first)))
    }

    /// Whether a clause of `construct` makes `variable`, a unique name, firstprivate.
    pub fn is_explicit(&self, module: &Module, construct: Op, variable: &str) -> Result<bool> {
        self.has_attribute(module, construct, variable)?
            .ok_or_else(|| {
                build_ambiguity_error(
                    module,
                    construct,
                    variable,
                    "firstprivate",
                    "name the variable in a `shared` or `map` clause",
                )
            })
    }

    /// Whether `loop_nest` is of a `loop` construct that leaves its index `variable` lastprivate.
    pub fn is_lastprivate_index(
        &self,
        module: &Module,
        loop_nest: Op,
        variable: &str,
    ) -> Result<bool> {
        if is_generated(module, loop_nest) {
            return Ok(false);
        }
        let is_private = self.has_attribute(module, loop_nest, variable)?;
        is_private.map(|is_private| !is_private).ok_or_else(|| {
            build_ambiguity_error(
                module,
                loop_nest,
                variable,
                "lastprivate",
                "declare the variable in a `block` around the loop",
            )
        })
    }
}

fn build_ambiguity_error(
    module: &Module,
    op: Op,
    variable: &str,
    attribute: &str,
    workaround: &str,
) -> anyhow::Error {
    module.build_error(
        op,
        &format!("cannot determine whether this construct makes `{}` {attribute}", get_source_name(variable)),
        &format!("{workaround}, or move the procedure to a file of its own, without `entry` or `metadirective`"),
    )
}

/// Whether flang has generated `op` for `do concurrent`, whose indices have no Fortran type.
fn is_generated(module: &Module, op: Op) -> bool {
    match module[op].is(LOOP_NEST) {
        true => &*module[module[op].operands[0]].ty == "index",
        false => module.is_do_concurrent(op),
    }
}

/// The name of the common block that holds `variable`, as `op` sees it.
fn find_common_block<'a>(module: &'a Module, op: Op, variable: &str) -> Option<&'a str> {
    module
        .list_visible_declarations(op, variable)
        .into_iter()
        .find_map(|declaration| {
            let address = module.find_definition(
                module.get_operand(declaration, Group::Storage)?,
                "fir.address_of",
            )?;
            let symbol = module[address].get_text("symbol");
            Some(symbol.strip_suffix('_').unwrap_or(symbol))
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_objects_of_a_firstprivate_clause_are_collected() {
        let constructs = parse_constructs(
            "Program -> ProgramUnit -> MainProgram
| OmpBeginDirective
| | OmpDirectiveName -> llvm::omp::Directive = task
| | OmpClauseList -> OmpClause -> Firstprivate -> OmpObjectList -> OmpObject -> Name = 'c'
| | OmpObject -> Designator -> DataRef -> Name = 'b'
| | OmpClause -> Shared -> OmpObjectList -> OmpObject -> Designator -> DataRef -> Name = 'd'
| | OmpObject -> Designator -> DataRef -> Name = 'e'
| OmpBeginDirective
| | OmpDirectiveName -> llvm::omp::Directive = target data",
        );
        let expected = Construct {
            operation: "omp.task",
            variables: vec!["b".into()],
            common_blocks: vec!["c".into()],
            is_default: false,
        };
        assert_eq!(constructs, [expected]);
    }
}
