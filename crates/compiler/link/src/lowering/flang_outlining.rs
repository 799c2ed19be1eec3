//! Undoes flang's outlining, so that its code has the shape of clang's.
//!
//! flang outlines each construct, and passes it a struct of addresses. Here `teams` and `distribute`
//! are inlined, and a parallel region gets the struct's members as its captures. Only the variables
//! that a region really captures then stay in memory.

use crate::analysis::call_graph::{CallGraph, Edges};
use crate::analysis::entry_points::{Entry, find_openmp_entries};
use crate::analysis::fork::{Fork, THREAD_PARAMETER_COUNT};
use crate::analysis::origin::{find_flang_functions, is_from_flang};
use crate::rewrite::{call_external, hoist_allocas, replace_captures, request_inlining};
use anyhow::Result;
use warpomp_llvm::{Builder, Call, Function, Module, Opcode, Predicate, Type, Value};

/// Marks for inlining each function that calls the runtime and has a single call site, as an
/// outlined construct has.
pub fn inline_outlined_constructs(module: &Module) -> Result<()> {
    let callers = CallGraph::new(module).find_callers(find_openmp_entries(module), Edges::All);
    for function in find_flang_functions(module) {
        hoist_allocas(function.instructions());
        let call = function.get_single_user().and_then(Value::as_call);
        if callers.contains(&function) && call.is_some_and(|call| call.callee() == Some(function)) {
            request_inlining(function);
        }
    }
    Ok(())
}

/// Expands each `distribute` loop without a chunk size whose body forks, and inlines the body.
pub fn expand_distribute_loops(module: &Module) -> Result<()> {
    let forking = CallGraph::new(module).find_entry_callers(module, &[Entry::Fork]);
    for call in Entry::DistributeLoop.find_calls(module) {
        if let [_, body, argument, trip_count, chunk_size, _] = Vec::from_iter(call.arguments())[..]
            && let Some(body) = body.as_function().filter(|body| forking.contains(body))
            && chunk_size.is_null()
        {
            expand_distribute_loop(call, body, argument, trip_count);
        }
    }
    Ok(())
}

/// Gives each team the iterations that the runtime would.
fn expand_distribute_loop<'m>(
    call: Call<'m>,
    body: Function<'m>,
    argument: Value<'m>,
    trip_count: Value<'m>,
) {
    let preheader = call.split_head();
    let (exit, ty) = (call.block(), trip_count.ty());
    let iteration = exit.insert_block_before();
    let builder = Builder::at_end(preheader);
    let [team, team_count] = ["omp_get_team_num", "omp_get_num_teams"].map(|query| {
        builder.resize(
            call_external(&builder, query, call.module().int_type(32), &[]).into(),
            ty,
        )
    });
    builder.branch_if(
        builder.compare(Predicate::ULT, team, trip_count),
        iteration,
        exit,
    );

    let builder = Builder::at_end(iteration);
    let index = builder.phi(ty);
    builder.call(body, &[*index, argument]);
    let remaining = builder.binary(Opcode::SUB, trip_count, *index);
    index.add_incoming(team, preheader);
    index.add_incoming(builder.binary(Opcode::ADD, *index, team_count), iteration);
    builder.branch_if(
        builder.compare(Predicate::UGT, remaining, team_count),
        iteration,
        exit,
    );
    call.erase();
    request_inlining(body);
}

/// The type of the struct that is the only capture of `region`, if each member fits in a capture.
fn find_capture_struct(region: Function<'_>) -> Option<Type<'_>> {
    let mut types = region
        .get_parameter(THREAD_PARAMETER_COUNT)?
        .users()
        .map(Value::get_source_element_type);
    let ty = types.next()??;
    let is_small =
        |member: Type| member.size() <= size_of::<u64>() as u64 && !member.is_aggregate();
    (ty.is_literal_struct() && ty.fields().all(is_small) && types.all(|other| other == Some(ty)))
        .then_some(ty)
}

pub fn split_capture_structs(module: &Module) -> Result<()> {
    for fork in Fork::find_all(module).filter(|fork| is_from_flang(fork.region())) {
        let (&[captured], Some(ty)) = (&fork.captures()[..], find_capture_struct(fork.region()))
        else {
            continue;
        };
        let builder = Builder::before(*fork.call);
        let members: Vec<_> = ((0..).zip(ty.fields()))
            .map(|(index, member)| {
                builder.load(
                    member,
                    builder.add_offset(captured, ty.get_field_offset(index)),
                )
            })
            .collect();
        replace_captures(fork, &members, |builder, members| {
            let copy = *builder.alloca(ty, 1);
            for (index, &member) in (0..).zip(members) {
                builder.store(member, builder.add_offset(copy, ty.get_field_offset(index)));
            }
            vec![copy]
        });
    }
    Ok(())
}
