//! Makes an atomic access right on a thread's own stack, where PTX defines none.
//!
//! A routine may apply `omp atomic` to a private variable in one call and to a shared one in another.
//! Where a stack variable can reach an atomic, the pass tests the address. No other thread can access
//! a stack, so a plain access is atomic there.

use crate::analysis::call_graph::{CallGraph, Edges};
use crate::analysis::entry_points::Entry;
use crate::analysis::escape::{Access, EscapeAnalysis};
use crate::analysis::pointers::{STACK_ADDRESS_SPACE, find_underlying_objects};
use crate::analysis::variables::find_stack_variables;
use crate::rewrite::{call_external, create_entry_alloca};
use anyhow::Result;
use warpomp_llvm::{
    AtomicOrdering, Builder, Function, Instruction, Module, Opcode, Predicate, TypeKind, Value,
};

pub fn lower_stack_atomics(module: &Module) -> Result<()> {
    let may_access_stack = |access: &Instruction| {
        let mut objects = access
            .get_address()
            .into_iter()
            .flat_map(find_underlying_objects);
        access.is_atomic()
            && objects.any(|object| !object.is_constant() && object.ty() == module.pointer_type())
    };
    let mut atomics: Vec<_> = module
        .definitions()
        .flat_map(Function::instructions)
        .filter(may_access_stack)
        .collect();
    if atomics.is_empty() {
        return Ok(());
    }
    let graph = CallGraph::new(module);
    let mut escape = EscapeAnalysis::new(&graph);
    let mut owners = graph.find_callers(atomics.iter().map(|atomic| atomic.function()), Edges::All);
    // A task's descriptor, which holds its private variables, may become a stack variable.
    owners.retain(|&function| {
        let mut usages = find_stack_variables(function)
            .into_iter()
            .map(|variable| escape.analyze(variable));
        usages.any(|usage| usage.all().intersects(Access::ATOMIC | Access::CAPTURE))
            || !Entry::TaskAlloc.find_calls_in(function).is_empty()
    });
    let exposed = graph.find_callees(owners, Edges::All);
    atomics.retain(|atomic| exposed.contains(&atomic.function()));
    atomics.into_iter().for_each(branch_on_address_space);
    Ok(())
}

fn branch_on_address_space(atomic: Instruction) {
    let module = atomic.module();
    let address = atomic
        .get_address()
        .expect("an atomic access has an address");
    let rest = atomic.next().expect("an atomic access is no terminator");
    let head = atomic.split_head();
    Builder::at_end(head).branch(atomic.block());
    let (shared, join) = (rest.split_head(), rest.block());
    Builder::at_end(shared).branch(join);
    let private = join.insert_block_before();

    head.terminator().erase();
    let builder = Builder::at_end(head);
    let is_private = call_external(
        &builder,
        "llvm.nvvm.isspacep.local",
        module.int_type(1),
        &[address],
    );
    builder.branch_if(is_private.into(), private, shared);
    let builder = Builder::at_end(private);
    let plain = create_plain_access(&builder, atomic, address);
    builder.branch(join);
    if atomic.ty().kind() != TypeKind::VOID {
        let result = Builder::before(rest).phi(atomic.ty());
        atomic.replace_all_uses(result);
        result.add_incoming(*atomic, shared);
        result.add_incoming(plain, private);
    }
}

/// Does what `atomic` does, without atomicity. An `atomicrmw` may have up to 8 bytes.
pub fn create_plain_access<'m>(
    builder: &Builder<'m>,
    atomic: Instruction<'m>,
    address: Value<'m>,
) -> Value<'m> {
    if atomic.opcode() == Opcode::CMPXCHG {
        let (expected, desired) = (atomic.operand(1), atomic.operand(2));
        let old = builder.load(expected.ty(), address);
        let is_equal = builder.compare(Predicate::EQ, old, expected);
        builder.store(builder.select(is_equal, desired, old), address);
        return builder.insert_value(
            builder.insert_value(atomic.ty().const_poison(), old, 0),
            is_equal,
            1,
        );
    }
    if atomic.opcode() != Opcode::ATOMIC_RMW {
        let copy = builder.insert_copy(atomic);
        copy.set_ordering(AtomicOrdering::NOT_ATOMIC);
        return *copy;
    }
    // The code generator expands an `atomicrmw` in the stack's address space to plain accesses. It
    // works on a temporary, since `address` may turn out to be in a space that cannot be cast to it.
    let temporary = create_entry_alloca(atomic.function(), atomic.ty(), atomic.alignment());
    builder.store(builder.load(atomic.ty(), address), temporary);
    let stack_pointer = builder.module().pointer_type_in(STACK_ADDRESS_SPACE);
    let stack_address = builder.cast(Opcode::ADDRSPACE_CAST, temporary, stack_pointer);
    let copy = builder.insert_copy(atomic);
    copy.set_operand(0, stack_address);
    builder.store(builder.load(atomic.ty(), temporary), address);
    *copy
}
