//! Passes a region the values of the scalars that it only reads, in place of their addresses.
//!
//! If a variable's address goes nowhere except to regions that only read it, nothing can change it
//! while one runs. Each thread may then work on a copy, and the variable needs no globalization.

use crate::analysis::call_graph::CallGraph;
use crate::analysis::escape::{Access, EscapeAnalysis};
use crate::analysis::fork::Fork;
use crate::analysis::origin::is_optnone;
use crate::analysis::variables::get_variable_size;
use crate::collections::Map;
use crate::rewrite::{erase_lifetime_markers, find_body_start, replace_captures};
use warpomp_llvm::{Builder, Module, Opcode, Type, Value};

pub fn capture_scalars_by_value(module: &Module) {
    let graph = CallGraph::new(module);
    let mut escape = EscapeAnalysis::new(&graph);
    let forks: Vec<_> = Fork::find_all(module)
        .filter(|fork| !is_optnone(fork.call.function()))
        .collect();
    let mut scalars = Map::default();
    for variable in forks.iter().flat_map(|fork| fork.captures()) {
        scalars.entry(variable).or_insert_with(|| {
            let ty = get_scalar_type(variable)?;
            let usage = escape.analyze(variable);
            let is_read_only = (Access::FORK | Access::READ).contains(usage.remote);
            (is_read_only && !usage.local.intersects(Access::CAPTURE | Access::ATOMIC))
                .then_some(ty)
        });
    }
    for (&variable, ty) in &scalars {
        // A region may capture a variable that has no value yet, which must not make the fork undefined.
        if let Some((alloca, ty)) = variable.as_instruction().zip(*ty) {
            erase_lifetime_markers(variable);
            alloca.move_before(alloca.function().entry_block().first_instruction());
            Builder::before(find_body_start(alloca.function()))
                .store(ty.const_null(), variable)
                .set_alignment(alloca.alignment());
        }
    }
    for fork in forks {
        let types: Vec<_> = fork
            .captures()
            .iter()
            .map(|capture| scalars[capture])
            .collect();
        if types.iter().any(Option::is_some) {
            pass_values(fork, &types);
        }
    }
}

/// The type by which `variable` is best copied, if it is an `alloca` that fits in a capture.
fn get_scalar_type(variable: Value<'_>) -> Option<Type<'_>> {
    variable.match_opcode(Opcode::ALLOCA)?;
    let size = get_variable_size(variable).filter(|size| [1, 2, 4, 8].contains(size))?;
    let stores = variable
        .users()
        .filter_map(|user| user.match_opcode(Opcode::STORE));
    let mut stored_types = stores
        .filter(|store| store.operand(1) == variable)
        .map(|store| store.operand(0).ty());
    let stored_type =
        stored_types.find(|ty| ty.size() == size && !ty.is_aggregate() && ty.int_width().is_none());
    Some(stored_type.unwrap_or(variable.module().int_type(8 * size as u32)))
}

/// Passes by value each capture of `fork` that has an element in `types`.
fn pass_values<'m>(fork: Fork<'m>, types: &[Option<Type<'m>>]) {
    let builder = Builder::before(*fork.call);
    let (mut captures, mut alignments) = (fork.captures(), Vec::new());
    for (capture, ty) in captures.iter_mut().zip(types) {
        let alloca = capture.as_instruction().zip(*ty);
        alignments.push(alloca.map(|(alloca, ty)| {
            *capture = builder.load(ty, *capture);
            capture
                .as_instruction()
                .into_iter()
                .for_each(|load| load.set_alignment(alloca.alignment()));
            alloca.alignment()
        }));
    }
    replace_captures(fork, &captures, |builder, received| {
        let restore = |(&value, alignment): (&Value<'m>, Option<u32>)| {
            alignment.map_or(value, |alignment| {
                let copy = *builder.alloca(value.ty(), alignment);
                builder.store(value, copy);
                copy
            })
        };
        received.iter().zip(alignments).map(restore).collect()
    });
}
