//! Lowers each fork to a call of the runtime that runs the region directly.
//!
//! The compilers' fork takes the region and an array of its captures, so the runtime needs an
//! indirect call for every possible number of them. Here a wrapper for each region unpacks the array,
//! and the runtime's fork is inlined where it is called. Workers get a number that names the region.

use crate::analysis::fork::{Fork, THREAD_PARAMETER_COUNT};
use crate::collections::Map;
use crate::rewrite::{call_runtime, create_entry_alloca, create_inline_helper};
use warpomp_llvm::{Builder, Function, Module, Opcode, Type};

const SLOT_BYTES: usize = size_of::<u64>();

/// The wrapper of each region: `void (ptr thread_number, ptr captures)`.
#[derive(Default)]
pub struct Wrappers<'m>(Map<Function<'m>, Function<'m>>);

/// The type of the array element that holds a capture of type `ty`, which it fills completely.
fn get_slot_type(ty: Type<'_>) -> Type<'_> {
    match ty.size() as usize {
        SLOT_BYTES => ty,
        _ => ty.module().int_type(64),
    }
}

fn get_bits_type(ty: Type<'_>) -> Type<'_> {
    ty.module()
        .int_type(ty.int_width().unwrap_or(8 * ty.size() as u32))
}

impl<'m> Wrappers<'m> {
    /// The number that names `region`, which is never zero, and its wrapper.
    pub fn get_or_create(&mut self, region: Function<'m>) -> (u64, Function<'m>) {
        let entry = self.0.entry(region);
        (
            entry.index() as u64 + 1,
            *entry.or_insert_with(|| create_wrapper(region)),
        )
    }

    /// Lowers `fork`. With `may_have_workers`, a main thread can execute it. With
    /// `uses_loop_counters`, the runtime resets those before the region starts.
    pub fn lower_fork(&mut self, fork: Fork<'m>, may_have_workers: bool, uses_loop_counters: bool) {
        let (module, captures) = (fork.call.module(), fork.captures());
        let (number, wrapper) = self.get_or_create(fork.region());
        let array_type = module.pointer_type().to_array(captures.len() as u64);
        let array = create_entry_alloca(fork.call.function(), array_type, 1);
        let builder = Builder::before(*fork.call);
        for (offset, &capture) in (0..).step_by(SLOT_BYTES).zip(&captures) {
            let (ty, mut value) = (capture.ty(), capture);
            if get_slot_type(ty) != ty {
                value = builder.resize(
                    builder.cast(Opcode::BITCAST, value, get_bits_type(ty)),
                    get_slot_type(ty),
                );
            }
            builder.store(value, builder.add_offset(array, offset));
        }
        let work = module.const_pointer(if may_have_workers { number } else { 0 });
        let count = module.const_int(64, captures.len() as u64);
        let uses_loop_counters = module.const_int(32, uses_loop_counters);
        let region = [wrapper.into(), work, array, count, uses_loop_counters];
        let arguments = [&fork.clauses()[..], &region].concat();
        call_runtime(&builder, "__warpomp_fork", module.void_type(), &arguments);
        fork.call.erase();
    }
}

fn create_wrapper(region: Function<'_>) -> Function<'_> {
    let module: &Module = region.module();
    let (wrapper, builder) = create_inline_helper(
        "warpomp.region",
        module.void_type(),
        &[module.pointer_type(); 2],
    );
    let [thread_number, array] = Vec::from_iter(wrapper.parameters())[..] else {
        unreachable!("the wrapper has two parameters");
    };
    // The region's first two parameters are `noalias`, so each needs a variable of its own.
    let bound_thread_number = *builder.alloca(module.int_type(32), 1);
    builder.store(module.const_int(32, 0), bound_thread_number);
    let mut arguments = vec![thread_number, bound_thread_number];
    for (offset, parameter) in (0..)
        .step_by(SLOT_BYTES)
        .zip(region.parameters().skip(THREAD_PARAMETER_COUNT))
    {
        let ty = parameter.ty();
        let slot = builder.load(get_slot_type(ty), builder.add_offset(array, offset));
        arguments.push(match slot.ty() == ty {
            true => slot,
            false => builder.cast(Opcode::BITCAST, builder.resize(slot, get_bits_type(ty)), ty),
        });
    }
    builder.call(region, &arguments);
    builder.ret(None);
    wrapper
}
