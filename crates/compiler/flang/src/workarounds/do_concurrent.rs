//! Corrects the target regions that flang 22 generates for `do concurrent`.

use anyhow::Result;

use super::context::Context;
use crate::hlfir::types::get_bit_count;
use crate::hlfir::{BY_VALUE, Builder, Group, MapKind, Mapping, Predicate};
use crate::mlir::{Attribute, Module, Op, Value};

const COLLAPSE: &str = "collapse_num_loops";
const ALWAYS_TOFROM: MapKind = MapKind {
    flags: &["always", "implicit", "to", "from"],
    is_by_value: false,
};

/// Each generated region, and its loop nest.
fn find_loop_nests(module: &Module) -> Vec<(Op, Op)> {
    let targets = module.find_all(&["omp.target"]).into_iter();
    (targets.filter(|&target| module.is_do_concurrent(target)))
        .filter_map(|target| {
            Some((
                target,
                *module.find_nested(target, &["omp.loop_nest"]).first()?,
            ))
        })
        .collect()
}

/// flang distributes only the first index of a header.
pub fn collapse_indices(module: &mut Module) -> Result<()> {
    for (_, loop_nest) in find_loop_nests(module) {
        let index_count = module[module.get_entry_block(loop_nest)].arguments.len();
        if index_count > 1 {
            module[loop_nest].set_attribute(
                COLLAPSE,
                Attribute::Integer(index_count as i64, "i64".into()),
            );
        }
    }
    Ok(())
}

/// Whether the host may read the variable of `mapping` after `target`. The device's module lacks
/// the host's code, and both must decide alike.
fn is_read_by_host(module: &Module, target: Op, mapping: Op, host: &Module) -> bool {
    let (source_line, name) = (
        module.find_source_line(target),
        module[mapping].get_text("name"),
    );
    let mut host_targets = host.find_all(&["omp.target"]);
    host_targets.retain(|&own| host.find_source_line(own) == source_line);
    host_targets.into_iter().any(|host_target| {
        let mut mappings = host.list_definitions(host_target, Group::Map).into_iter();
        mappings.any(|own| {
            host[own].get_text("name") == name
                && host.is_live_after(host_target, host.get_mapped_address(own))
        })
    })
}

/// Whether every iteration of `loop_nest` assigns to the variable of `declaration`.
fn is_always_assigned(module: &Module, loop_nest: Op, declaration: Op) -> bool {
    let mut destinations = module[module.get_entry_block(loop_nest)]
        .operations
        .iter()
        .filter_map(|&op| module.get_destination(op));
    destinations.any(|address| module[declaration].results.contains(&address))
}

/// One word of an iteration's copy of a variable.
struct Word {
    address: Value,
    shared_address: Value,
    initial_value: Value,
}

/// Makes each iteration of `loop_nest` use a copy of the scalar of `declaration`.
fn create_iteration_copy(
    module: &mut Module,
    loop_nest: Op,
    declaration: Op,
    ty: &str,
    bit_count: u32,
) -> Vec<Word> {
    let shared = module[declaration].results.clone();
    let users: Vec<_> = shared
        .iter()
        .flat_map(|&result| module.list_users(loop_nest, result))
        .collect();
    let mut builder = Builder::at_start(module, loop_nest);
    let storage = builder.allocate_on_stack(ty);
    let copy = builder.declare_variable(
        storage,
        None,
        &[("uniq_name", Attribute::String(String::new()))],
    );
    for (&old, &new) in shared.iter().zip(&copy) {
        builder.replace_operand(&users, old, new);
    }
    // Before sm_90, an atomic access has at most 64 bits.
    let word_type = format!("i{}", bit_count.min(64));
    let create_word = |index| {
        let index = builder.create_index(index as usize);
        let [address, shared_address] =
            [copy[0], shared[0]].map(|variable| builder.get_element(variable, index, &word_type));
        builder.create(
            "omp.atomic.read",
            &[shared_address, address],
            &[],
            &[("element_type", Attribute::Opaque(word_type.clone()))],
        );
        Word {
            address,
            shared_address,
            initial_value: builder.load(address),
        }
    };
    (0..bit_count.div_ceil(64)).map(create_word).collect()
}

/// flang passes each scalar by value, so an assignment to it is lost. The loop may also use it as a
/// temporary, so each iteration works on a copy. If every iteration assigns it, the last one stores
/// its copy; otherwise, each one whose copy differs bitwise does.
///
/// The accesses to the shared variable are atomic, as one iteration's store races with another's
/// copy. The copied value matters only if no other iteration defines the variable.
pub fn copy_back_assigned_scalars(module: &mut Module, context: &Context) -> Result<()> {
    for (target, loop_nest) in find_loop_nests(module) {
        for Mapping {
            op: mapping,
            argument,
        } in module.list_mappings(target, Group::Map)
        {
            let ty = module.get_mapped_type(mapping).to_owned();
            let (true, Some(declaration)) = (
                module.has_map_kind(mapping, BY_VALUE),
                module.find_argument_declaration(target, argument),
            ) else {
                continue;
            };
            // The workaround for character variables maps those, and `index` is the type of flang's
            // own temporaries.
            let Some(bit_count) = get_bit_count(&ty) else {
                continue;
            };
            let original = module.find_declaration(module.get_mapped_address(mapping));
            if !module.is_written(target, argument, original)
                || !is_read_by_host(module, target, mapping, context.host)
            {
                continue;
            }
            // In the host's fallback, only the loop itself may use its bounds.
            let is_last_stored = is_always_assigned(module, loop_nest, declaration)
                && module.get_operand(target, Group::HostEval).is_none();
            module.set_map_kind(mapping, ALWAYS_TOFROM);
            let words = create_iteration_copy(module, loop_nest, declaration, &ty, bit_count);
            for exit in module.list_iteration_exits(loop_nest) {
                let mut builder = Builder::before(module, exit);
                let is_last = is_last_stored.then(|| builder.test_last_iteration(loop_nest).0);
                for word in &words {
                    let value = builder.load(word.address);
                    let is_stored = is_last.unwrap_or_else(|| {
                        builder.compare(Predicate::NotEqual, word.initial_value, value)
                    });
                    builder.create_if(is_stored, |body| {
                        body.create("omp.atomic.write", &[word.shared_address, value], &[], &[])
                    });
                }
            }
        }
    }
    Ok(())
}
