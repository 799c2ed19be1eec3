//! Runs a `workdistribute` construct on one thread if flang 22 would miscompile it.
//!
//! flang distributes every loop that it generates for the body, even one that carries a reduction,
//! and loses assignments to scalars. It splits the region into kernels after optimization, so an
//! unoptimized host and the device, which is always optimized, disagree about their arguments.

use anyhow::Result;

use super::context::Context;
use crate::hlfir::types::{get_data_type, split_array_type};
use crate::mlir::{Module, Op};

const REDUCTIONS: [&str; 12] = [
    "hlfir.all",
    "hlfir.any",
    "hlfir.count",
    "hlfir.dot_product",
    "hlfir.matmul",
    "hlfir.matmul_transpose",
    "hlfir.maxloc",
    "hlfir.maxval",
    "hlfir.minloc",
    "hlfir.minval",
    "hlfir.product",
    "hlfir.sum",
];

/// Replaces `construct`, which has one block, with its body.
fn inline_body(module: &mut Module, construct: Op) {
    let mut body: Vec<_> = module.iter_children(construct).collect();
    // The last operation is the terminator.
    body.pop();
    for op in body {
        module.move_before(op, construct);
    }
    module.detach(construct);
}

/// Whether flang distributes `op` correctly.
fn is_distributable(module: &Module, op: Op) -> bool {
    match module[op].name.as_str() {
        "hlfir.assign" => split_array_type(get_data_type(&module[module[op].operands[1]].ty)).0 > 0,
        name => !REDUCTIONS.contains(&name),
    }
}

pub fn serialize_regions(module: &mut Module, context: &Context) -> Result<()> {
    for construct in module.find_all(&["omp.workdistribute"]) {
        if module.find_enclosing(construct, &["omp.target"]).is_none()
            || (context.is_host_optimized
                && module
                    .iter_descendants(construct)
                    .all(|op| is_distributable(module, op)))
        {
            continue;
        }
        let is_plain = |op: Op| module[op].operands.is_empty() && module[op].regions[0].len() == 1;
        let Some(teams) = module.get_parent(construct).filter(|&parent| {
            module[parent].is("omp.teams") && is_plain(parent) && is_plain(construct)
        }) else {
            return Err(module.build_error(
                construct,
                "flang miscompiles `workdistribute` below -O2, or with a reduction intrinsic or \
                 an assignment to a scalar",
                "remove the clauses of `teams`, or write the statements as loops",
            ));
        };
        inline_body(module, construct);
        inline_body(module, teams);
    }
    Ok(())
}
