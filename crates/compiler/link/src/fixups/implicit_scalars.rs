//! Shares a scalar that is implicitly firstprivate on a combined `target` construct.
//!
//! The `teams` and `parallel` constructs in it share the `target` construct's copy, but clang passes
//! them the value, exactly as for a `firstprivate` clause. Only the host's map type tells the two
//! apart. So where sharing would be observable, the kernel can also use one copy in its
//! [`SharedScalars`], and the host runtime says there whether it must.
//!
//! [`SharedScalars`]: warpomp_abi::kernel_properties::SharedScalars

use crate::analysis::call_graph::{CallGraph, Edges};
use crate::analysis::cfg::find_reachable_blocks;
use crate::analysis::entry_points::{Entry, is_marker_intrinsic};
use crate::analysis::escape::{Access, EscapeAnalysis};
use crate::analysis::fork::Fork;
use crate::analysis::kernel::Kernel;
use crate::analysis::origin::is_from_flang;
use crate::analysis::pointers::{find_stores_to, strip_spill};
use crate::collections::Set;
use crate::diagnostic::report_unrecognized;
use crate::rewrite::create_exported_record;
use anyhow::{Result, ensure};
use std::mem::offset_of;
use warpomp_abi::kernel_properties::{SHARED_SCALARS_SUFFIX, SharedScalars};
use warpomp_llvm::{Block, Builder, Call, Instruction, Module, Opcode, Predicate, Value};

/// The copy of a kernel's by-value parameter that the directive's innermost construct uses.
struct PrivateCopy<'m> {
    variable: Value<'m>,
    initialization: Instruction<'m>,
    /// Whether each thread has one. Otherwise each team has.
    is_per_thread: bool,
}

pub fn share_implicit_scalars(module: &Module) -> Result<()> {
    let mut candidates = Vec::new();
    for kernel in Kernel::find_all(module) {
        let parameters = (0..u64::BITS).zip(kernel.get_entry().parameters());
        let copies = parameters.filter_map(|(index, parameter)| {
            Some((
                index,
                trace_copies(kernel, parameter).filter(PrivateCopy::may_be_written)?,
            ))
        });
        let copies: Vec<_> = copies.collect();
        if !is_from_flang(kernel.function) && !copies.is_empty() {
            candidates.push((kernel, copies));
        }
    }
    if candidates.is_empty() {
        return Ok(());
    }
    let graph = CallGraph::new(module);
    let entries = [
        Entry::Barrier,
        Entry::Critical,
        Entry::Ordered,
        Entry::Synchronize,
    ];
    let entries = entries
        .into_iter()
        .flat_map(|entry| entry.find_functions(module));
    let synchronizing = graph.find_callers(entries, Edges::All);
    let mut escape = EscapeAnalysis::new(&graph);
    for (kernel, copies) in &mut candidates {
        // A program without races can tell only by atomics whether teams share a variable. Within a
        // team it can also synchronize, and then read what it has not written itself.
        copies.retain(|(_, copy)| {
            let accesses = escape.analyze(copy.variable).all();
            // A task captures the address of each pointer that it only indexes.
            let may_write = match copy.initialization.operand(0).ty().is_pointer() {
                true => Access::WRITE,
                false => Access::WRITE | Access::CAPTURE,
            };
            accesses.contains(Access::ATOMIC)
                || (copy.is_per_thread
                    && accesses.intersects(may_write)
                    && synchronizing.contains(&kernel.function)
                    && copy.may_read_before_writing())
        });
    }
    for (kernel, copies) in candidates.iter().filter(|(_, copies)| !copies.is_empty()) {
        ensure!(
            kernel.init.get_source_location().is_some(),
            report_unrecognized(
                *kernel.init,
                "a scalar that threads share, without source locations,"
            )
        );
        let mask = copies.iter().map(|(index, _)| 1 << index).sum();
        let name = kernel.get_entry().name() + SHARED_SCALARS_SUFFIX;
        let fields = [vec![mask, 0], vec![0; copies.len()]].concat();
        let record = create_exported_record(module, &name, &fields).to_generic_pointer();
        for (position, (index, copy)) in copies.iter().enumerate() {
            copy.select_shared_copy(record, *index, position);
        }
    }
    Ok(())
}

/// The users of `variable`, other than `initialization` and lifetime markers.
fn find_accesses<'m>(
    variable: Value<'m>,
    initialization: Instruction<'m>,
) -> impl Iterator<Item = Instruction<'m>> {
    let users = variable.users().filter_map(Value::as_instruction);
    users.filter(move |&user| {
        let is_ignored = |call| is_marker_intrinsic(call) || Entry::FreeShared.is_called_by(call);
        user != initialization && !user.as_call().is_some_and(is_ignored)
    })
}

/// The variable that `value` is stored in, if that store is its only use.
fn find_copy(value: Value<'_>) -> Option<(Value<'_>, Instruction<'_>)> {
    let store = value.get_single_user()?.match_opcode(Opcode::STORE)?;
    let variable = store.operand(1);
    let is_local = variable.match_opcode(Opcode::ALLOCA).is_some()
        || (variable.as_call()).is_some_and(|call| Entry::AllocShared.is_called_by(call));
    (is_local && variable != value).then_some((variable, store))
}

/// Follows `parameter` through spills, conversions and the calls of the kernel's own directive.
fn trace_copies<'m>(kernel: Kernel<'m>, parameter: Value<'m>) -> Option<PrivateCopy<'m>> {
    let (mut value, mut innermost, mut is_per_thread) = (parameter, None, false);
    loop {
        if let Some((variable, initialization)) = find_copy(value) {
            // Only a parameter's spill, and the copy that clang globalizes, stand for the scalar.
            let is_capture =
                value.get_parameter_owner().is_some() || is_globalized_capture(initialization);
            if is_capture && initialization.function() != kernel.function {
                innermost = Some(PrivateCopy {
                    variable,
                    initialization,
                    is_per_thread,
                });
            }
            let mut accesses = find_accesses(variable, initialization);
            match (accesses.next(), accesses.next()) {
                (Some(load), None) if load.opcode() == Opcode::LOAD => value = *load,
                _ => return innermost,
            }
        } else if let Some((call, receiver)) = find_receiver(kernel, value) {
            is_per_thread |= Entry::Fork.is_called_by(call);
            value = receiver;
        } else {
            return innermost;
        }
    }
}

/// Whether `store` moves a parameter to the data-sharing stack. clang loads the parameter before it
/// allocates, whereas it allocates the program's own variables before it evaluates anything.
fn is_globalized_capture(store: Instruction) -> bool {
    let allocation = store.operand(1).as_call();
    allocation.is_some_and(|call| call.preceding().any(|load| *load == store.operand(0)))
}

/// The call that passes `value` on within the kernel's directive, and the parameter that receives it.
fn find_receiver<'m>(kernel: Kernel<'m>, value: Value<'m>) -> Option<(Call<'m>, Value<'m>)> {
    let call = value.users().find_map(Value::as_call)?;
    let index = call.arguments().position(|argument| argument == value)?;
    // A separate directive has another source location.
    let is_combined = call.get_source_location() == kernel.get_directive().get_source_location();
    if Entry::Fork.is_called_by(call) {
        return Some((
            call,
            Fork { call }.get_receiver(index).filter(|_| is_combined)?,
        ));
    }
    // The program can pass neither of these: under `-g` a wrapper forwards its own first parameter,
    // and a `teams` construct gets the address of the runtime's thread number.
    let first = call.operand(0);
    let is_wrapper = Some(strip_spill(first)) == call.function().get_parameter(0);
    let is_teams = find_stores_to(first).any(|store| {
        (store.operand(0).as_call())
            .is_some_and(|call| Entry::GlobalThreadNumber.is_called_by(call))
    });
    let callee = call
        .callee()
        .filter(|_| is_wrapper || (is_teams && is_combined))?;
    Some((call, callee.get_parameter(index)?))
}

impl<'m> PrivateCopy<'m> {
    fn may_be_written(&self) -> bool {
        find_accesses(self.variable, self.initialization)
            .any(|access| access.opcode() != Opcode::LOAD)
    }

    /// Whether a path from the function's entry reaches an access other than a store first.
    fn may_read_before_writing(&self) -> bool {
        let accesses: Set<_> = find_accesses(self.variable, self.initialization).collect();
        let stores: Set<_> = find_stores_to(self.variable).collect();
        let find_first =
            |block: Block<'m>| block.instructions().find(|user| accesses.contains(user));
        let start = self.initialization.block();
        let reached = find_reachable_blocks(start, |source, _| find_first(source).is_some());
        let mut first_accesses = reached.into_iter().filter_map(find_first);
        first_accesses.any(|access| !stores.contains(&access))
    }

    /// Redirects the accesses to the value at `position` in `record`, if that says that the kernel's
    /// parameter `index` is shared.
    fn select_shared_copy(&self, record: Value<'m>, index: u32, position: usize) {
        let accesses: Vec<_> = find_accesses(self.variable, self.initialization).collect();
        let builder = Builder::after(self.initialization);
        let int64 = builder.module().int_type(64);
        let mask = builder.add_offset(record, offset_of!(SharedScalars, shared) as u64);
        let bit = builder.binary(
            Opcode::AND,
            builder.load(int64, mask),
            int64.const_int(1_u64 << index),
        );
        let is_shared = builder.compare(Predicate::NE, bit, int64.const_null());
        let offset = size_of::<SharedScalars>() + position * size_of::<u64>();
        let address = builder.select(
            is_shared,
            builder.add_offset(record, offset as u64),
            self.variable,
        );
        for access in accesses {
            access.replace_operand(self.variable, address);
        }
    }
}
