//! Keeps the bounds of a static loop's chunks from overflowing.
//!
//! clang adds the stride to both bounds after each chunk, also after the last. To stay below the
//! type's maximum, the runtime would have to give up the round-robin order that `schedule(static, n)`
//! and `dist_schedule(static, n)` specify. Here a worksharing loop tests whether another chunk follows
//! before it adds, against an invariant bound. In any other loop the additions saturate. The schedule
//! type says so. The compiler's default chunks for teams specify no order, and are left alone.

use crate::analysis::entry_points::Entry;
use crate::analysis::origin::{is_from_flang, is_optimized};
use crate::analysis::pointers::{find_stores_to, get_loaded_address};
use crate::analysis::static_loop::{SCHEDULE_OPERAND, StaticLoop, get_tested_bound};
use crate::rewrite::{call_integer_intrinsic, create_entry_alloca};
use anyhow::Result;
use warpomp_abi::schedule::{DISTRIBUTE_STATIC_CHUNKED, STATIC_CHUNKED, ScheduleModifiers};
use warpomp_llvm::{Builder, Instruction, Module, Opcode, Predicate, Value};

pub fn saturate_chunk_bounds(module: &Module) -> Result<()> {
    let entries = [Entry::ForStaticInit, Entry::DistributeStaticInit];
    for init in entries.iter().flat_map(|entry| entry.find_calls(module)) {
        let chunk_loop = StaticLoop { init };
        let is_chunked = matches!(
            chunk_loop.get_schedule(),
            Some(STATIC_CHUNKED | DISTRIBUTE_STATIC_CHUNKED)
        );
        let function = init.function();
        if !is_chunked || is_from_flang(function) || is_optimized(function) {
            continue;
        }
        let is_default = chunk_loop.is_cyclic() || chunk_loop.has_default_team_chunk();
        if test_before_adding(chunk_loop).is_some()
            || (!is_default && saturate(chunk_loop).is_some())
        {
            let schedule = init.operand(SCHEDULE_OPERAND).as_integer();
            let schedule = schedule.expect("the schedule type is a constant") as u32;
            chunk_loop.set_schedule(schedule | ScheduleModifiers::SATURATING.bits());
        }
    }
    Ok(())
}

/// The store that adds the stride to the bound at `address`.
fn find_step<'m>(chunk_loop: StaticLoop<'m>, address: Value<'m>) -> Option<Instruction<'m>> {
    find_stores_to(address).find(|store| {
        store
            .operand(0)
            .match_opcode(Opcode::ADD)
            .is_some_and(|sum| {
                [0, 1].map(|index| get_loaded_address(sum.operand(index)))
                    == [Some(address), Some(chunk_loop.stride_address())]
            })
    })
}

/// Rewrites the loop over a thread's chunks, whose header clamps the upper bound and then compares
/// the two bounds.
fn test_before_adding(chunk_loop: StaticLoop) -> Option<()> {
    let (init, lower, upper) = (
        chunk_loop.init,
        chunk_loop.lower_bound_address(),
        chunk_loop.upper_bound_address(),
    );
    let (lower_step, upper_step) = (find_step(chunk_loop, lower)?, find_step(chunk_loop, upper)?);
    let mut clamps = find_stores_to(upper).filter_map(|store| {
        let test = store
            .block()
            .terminator()
            .get_condition()?
            .match_opcode(Opcode::ICMP)?;
        let is_clamp = store.operand(0).get_opcode() == Some(Opcode::PHI)
            && get_loaded_address(get_tested_bound(test)?) == Some(upper);
        let at_most = match test.get_predicate()? {
            Predicate::SLE => Predicate::SLE,
            _ => Predicate::ULE,
        };
        is_clamp.then_some((store, at_most))
    });
    let (clamp, at_most) = clamps.next()?;
    if clamps.next().is_some() || !Entry::ForStaticInit.is_called_by(init) {
        return None;
    }
    let (ty, boolean) = (chunk_loop.chunk_size().ty(), init.module().int_type(1));
    let (has_chunk, one) = (
        create_entry_alloca(init.function(), boolean, 1),
        ty.const_int(1),
    );
    let last = Builder::before(*init).load(ty, upper);
    let builder = Builder::after(*init);
    builder.store(
        builder.compare(at_most, builder.load(ty, lower), last),
        has_chunk,
    );
    let (end, stride) = (
        builder.binary(Opcode::ADD, last, one),
        builder.load(ty, chunk_loop.stride_address()),
    );
    // A signed test lets LLVM count the iterations of a signed loop.
    let (below, bound) = match at_most {
        Predicate::SLE => (Predicate::SLT, builder.binary(Opcode::SUB, end, stride)),
        _ => (
            Predicate::ULT,
            call_integer_intrinsic(&builder, "usub.sat", [end, stride]),
        ),
    };
    let builder = Builder::before(lower_step);
    builder.store(
        builder.compare(below, lower_step.operand(0).operand(0), bound),
        has_chunk,
    );
    let branch = clamp.block().terminator();
    branch.set_operand(0, Builder::before(branch).load(boolean, has_chunk));

    if chunk_loop.is_cyclic() {
        // The sum overflows only after the last chunk, but must not be poison.
        let (builder, sum) = (Builder::before(upper_step), upper_step.operand(0));
        upper_step.set_operand(
            0,
            builder.binary(Opcode::ADD, sum.operand(0), sum.operand(1)),
        );
        return Some(());
    }
    // In this form LLVM also sees that a chunk has at most its size. The runtime takes any smaller
    // size for one.
    let builder = Builder::before(clamp);
    let chunk_size = call_integer_intrinsic(&builder, "smax", [chunk_loop.chunk_size(), one]);
    let first = builder.load(ty, lower);
    let spans = [(chunk_size, one), (last, first)]
        .map(|(end, start)| builder.binary(Opcode::SUB, end, start));
    let span = call_integer_intrinsic(&builder, "umin", spans);
    clamp.set_operand(0, builder.binary(Opcode::ADD, first, span));
    upper_step.erase();
    Some(())
}

fn saturate(chunk_loop: StaticLoop) -> Option<()> {
    let init = chunk_loop.init;
    let strides = chunk_loop.stride_address().users();
    let strides = strides.filter_map(|user| user.match_opcode(Opcode::LOAD));
    let additions = strides.map(|stride| {
        let addition = stride.get_single_user()?.match_opcode(Opcode::ADD)?;
        (addition.operand(1) == *stride).then_some(addition)
    });
    let additions: Vec<_> = additions.collect::<Option<_>>()?;
    additions.first()?;
    let ty = chunk_loop.chunk_size().ty();
    let value_bits = ty.int_width()? - u32::from(!init.callee()?.name().ends_with('u'));
    let maximum = ty.const_int((1_i128 << value_bits) - 1);
    for addition in additions {
        // Neither operand is negative, as clang's loops start at zero.
        let (builder, bound) = (Builder::before(addition), addition.operand(0));
        let limit = builder.binary(Opcode::SUB, maximum, addition.operand(1));
        let is_below = builder.compare(Predicate::ULT, bound, limit);
        addition.set_operand(0, builder.select(is_below, bound, limit));
    }
    Some(())
}
