//! Keeps the runtime out of functions that are compiled with `-O0`.
//!
//! Inlined there, none of its branches would fold. Each call goes through a stub instead, which holds
//! the call's constant arguments and is optimized. So even at `-O0` no fork or reduction makes an
//! indirect call, and a kernel's stack has a bound.

use crate::analysis::entry_points::is_openmp_entry;
use crate::analysis::origin::is_optnone;
use crate::collections::Map;
use crate::rewrite::create_helper;
use anyhow::Result;
use warpomp_llvm::{Builder, Function, Module, Value};

/// What these do depends on which lanes are at the same instruction. Through one stub, a lane inside
/// a `critical` construct would come to wait for a lane that waits to enter it.
const CALL_SITE_DEPENDENT: [&str; 2] = ["__kmpc_warp_active_thread_mask", "__kmpc_syncwarp"];

pub fn call_runtime_through_stubs(module: &Module) -> Result<()> {
    let mut stubs = Map::default();
    for call in module
        .definitions()
        .filter(|&function| is_optnone(function))
        .flat_map(Function::calls)
    {
        let Some(entry) = call.callee().filter(|&entry| is_openmp_entry(entry)) else {
            continue;
        };
        if CALL_SITE_DEPENDENT.contains(&&*entry.name()) || call.signature() != entry.value_type() {
            continue;
        }
        let constants: Vec<_> = call
            .arguments()
            .map(|argument| Some(argument).filter(|value| value.is_constant()))
            .collect();
        let variables: Vec<_> = call
            .arguments()
            .filter(|argument| !argument.is_constant())
            .collect();
        let stub = *stubs
            .entry((entry, constants))
            .or_insert_with_key(|(_, constants)| create_stub(entry, constants, &variables));
        call.replace_with(Builder::before(*call).call(stub, &variables));
    }
    Ok(())
}

fn create_stub<'m>(
    entry: Function<'m>,
    constants: &[Option<Value<'m>>],
    variables: &[Value<'m>],
) -> Function<'m> {
    let types: Vec<_> = variables.iter().map(|variable| variable.ty()).collect();
    let name = format!("warpomp.stub.{}", entry.name());
    let (stub, builder) = create_helper(&name, entry.return_type(), &types, "noinline");
    let mut parameters = stub.parameters();
    let arguments: Vec<_> = constants
        .iter()
        .filter_map(|constant| constant.or_else(|| parameters.next()))
        .collect();
    builder.ret(Some(builder.call(entry, &arguments).into()));
    stub
}
