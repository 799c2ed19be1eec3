//! Rejects a private copy of a `declare target` variable that clang creates but does not use.
//!
//! Between `declare target` and its `end`, clang leaves a construct's statements on the variable
//! itself. No operand links a `private` copy to its variable, but clang gives both one identifier,
//! and nothing reads the copy. The IR does not say where every construct ends, so it is not rewritten.

use crate::analysis::cfg::find_reachable_blocks;
use crate::analysis::entry_points::{is_marker_intrinsic, is_mem_intrinsic};
use crate::analysis::fork::Fork;
use crate::analysis::origin::is_from_flang;
use crate::analysis::pointers::{find_stores_to, get_base, get_loaded_address};
use crate::collections::Set;
use crate::diagnostic::describe_location;
use anyhow::{Result, ensure};
use warpomp_llvm::{Block, Function, Global, Instruction, Module, Opcode, Value};

/// The names that clang gives unused variables of its own.
const CLANG_TEMPORARIES: [&str; 3] = ["tmp", "_tmp", "retval"];

pub fn reject_privatized_globals(module: &Module) -> Result<()> {
    for function in module.definitions().filter(|&own| !is_from_flang(own)) {
        let mut variables: Vec<_> = function.entry_block().instructions().collect();
        variables.retain(|variable| variable.opcode() == Opcode::ALLOCA);
        let has_task_copy = variables.iter().copied().any(is_unused_task_private);
        let copies: Vec<_> = (variables.into_iter())
            .filter_map(UnreadCopy::recognize)
            .collect();
        if copies.is_empty() && !has_task_copy {
            continue;
        }
        let regions = find_nested_regions(function);
        for user in regions.iter().flat_map(|region| region.instructions()) {
            for global in user.operands().filter_map(get_mutable_global) {
                // A task runs where it is created, so only a store shows the difference.
                let is_stored = user.opcode() == Opcode::STORE
                    && get_mutable_global(user.operand(1)) == Some(global);
                ensure!(
                    !(has_task_copy && is_stored
                        || copies.iter().any(|copy| copy.hides(global, user))),
                    "clang ignores a private copy of the `declare target` variable `{}` in {}: use a \
                     local variable, or name the function in `declare target(..)` instead of \
                     enclosing it in `declare target`",
                    global.name(),
                    describe_location(user)
                );
            }
        }
    }
    Ok(())
}

fn get_mutable_global(address: Value<'_>) -> Option<Global<'_>> {
    let global = get_base(address).as_variable()?;
    (!global.is_read_only() && !global.is_declaration()).then_some(global)
}

/// `function`, and the parallel regions that are outlined from it.
fn find_nested_regions(function: Function<'_>) -> Vec<Function<'_>> {
    let forks = Fork::find_in(function).into_iter();
    let nested = forks.flat_map(|fork| find_nested_regions(fork.region()));
    nested.chain([function]).collect()
}

/// A task's body gets the address of each private variable from a callback, in a variable of its own.
fn is_unused_task_private(variable: Instruction) -> bool {
    let users: Vec<_> = variable.users().collect();
    let is_unused_load =
        |user: &Value| user.match_opcode(Opcode::LOAD).is_some() && user.users().next().is_none();
    users.len() == 2
        && users.iter().any(is_unused_load)
        && (users.iter()).any(|user| user.as_call().is_some_and(|call| call.is_indirect()))
}

/// A local variable that is read only by a copy to a global variable.
struct UnreadCopy<'m> {
    variable: Instruction<'m>,
    /// The instructions that copy between it and a global variable.
    transfers: Set<Instruction<'m>>,
    /// The body of its loop, if it is a loop counter.
    scope: Option<Set<Block<'m>>>,
}

impl<'m> UnreadCopy<'m> {
    fn recognize(variable: Instruction<'m>) -> Option<Self> {
        let (mut transfers, mut assignments) = (Set::default(), Vec::new());
        for user in variable.users() {
            let user = user.as_instruction()?;
            if let Some(transfer) = find_transfer(user) {
                transfers.insert(transfer);
            } else if user.opcode() == Opcode::STORE && user.operand(1) == *variable {
                assignments.push(user.block());
            } else if !user.as_call().is_some_and(is_marker_intrinsic) {
                return None;
            }
        }
        let scope = assignments.iter().copied().find_map(find_loop_body);
        (scope.is_some() || assignments.is_empty()).then_some(Self {
            variable,
            transfers,
            scope,
        })
    }

    /// Whether `user` accesses `global` where it should access this copy.
    fn hides(&self, global: Global<'m>, user: Instruction<'m>) -> bool {
        let is_in_scope = (self.scope.as_ref()).is_none_or(|body| body.contains(&user.block()));
        let size = self.variable.get_allocated_type().map(|ty| ty.size());
        is_in_scope
            && size == Some(global.value_type().size())
            && !self.transfers.contains(&user)
            && has_same_identifier(self.variable, global)
            && !self.duplicates_counter(global)
    }

    /// Whether it is the unused second copy of a loop counter that a clause names too.
    fn duplicates_counter(&self, global: Global<'m>) -> bool {
        let mut others = self.variable.preceding();
        self.scope.is_none()
            && self.transfers.is_empty()
            && others.any(|other| {
                find_stores_to(*other).next().is_some() && has_same_identifier(other, global)
            })
    }
}

/// If `user` of a local variable is part of a copy between that and a global variable, or constructs
/// or destroys it, the instruction that may name the global variable.
fn find_transfer(user: Instruction<'_>) -> Option<Instruction<'_>> {
    let has_global = |own: &Instruction| own.operands().filter_map(get_mutable_global).count() > 0;
    match user.opcode() {
        Opcode::LOAD => (user.get_single_user()?.match_opcode(Opcode::STORE)).filter(has_global),
        Opcode::STORE => {
            get_mutable_global(get_loaded_address(user.operand(0))?)?;
            user.operand(0).as_instruction()
        }
        _ => {
            let call = user.as_call()?;
            let name = call.callee()?.name();
            // The Itanium ABI's names of constructors and destructors.
            let is_special_member = ["C1E", "C2E", "D1E", "D2E"]
                .iter()
                .any(|code| name.starts_with("_ZN") && name.contains(code));
            (is_special_member || is_mem_intrinsic(call) && has_global(&user)).then_some(user)
        }
    }
}

/// The body of the loop whose every iteration starts with `block`.
fn find_loop_body(block: Block<'_>) -> Option<Set<Block<'_>>> {
    let header = block.predecessors().next()?;
    let body = find_reachable_blocks(block, |_, target| target == header);
    let has_exit = (body.iter()).any(|block| block.terminator().opcode() == Opcode::RET);
    (!has_exit).then_some(body)
}

fn has_same_identifier(variable: Instruction, global: Global) -> bool {
    let (name, symbol) = (variable.name(), global.name());
    let is_taken = |identifier: &str| {
        let mut instructions = variable.function().instructions();
        instructions.any(|other| other.name() == identifier)
    };
    // LLVM appends a number to a name that the function has already.
    let shortest = name.trim_end_matches(|digit: char| digit.is_ascii_digit());
    (shortest.len().max(1)..=name.len()).any(|length| {
        let identifier = &name[..length];
        let mangled = format!("{length}{identifier}");
        let is_named = match symbol.strip_prefix("_Z") {
            Some(path) => path.ends_with(&mangled) || path.ends_with(&(mangled + "E")),
            // C prefixes a function's `static` variable with the function's name.
            None => symbol.split('.').any(|part| part == identifier),
        };
        is_named && is_taken(identifier) && !CLANG_TEMPORARIES.contains(&identifier)
    })
}
