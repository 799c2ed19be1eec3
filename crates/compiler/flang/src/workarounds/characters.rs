//! Maps the character variables that a target region uses without naming them.
//!
//! flang 22 treats them as scalars. It passes a short one, or one of any assumed length, in a
//! kernel argument that holds too little of it, and it copies none back, where OpenMP maps them
//! `tofrom`.

use anyhow::Result;

use crate::hlfir::types::is_character;
use crate::hlfir::{BY_VALUE, Group, Mapping, TO_BY_REFERENCE, TOFROM_BY_REFERENCE};
use crate::mlir::Module;

pub fn map_by_reference(module: &mut Module) -> Result<()> {
    for target in module.find_all(&["omp.target"]) {
        for Mapping { op, argument } in module.list_mappings(target, Group::Map) {
            let ty = module.get_mapped_type(op);
            if !is_character(ty)
                || !(module.has_map_kind(op, BY_VALUE) || module.has_map_kind(op, TO_BY_REFERENCE))
            {
                continue;
            }
            // An address without a declaration is a temporary's.
            let declaration = module.find_declaration(module.get_mapped_address(op));
            if declaration.is_some() && module.is_written(target, argument, declaration) {
                module.set_map_kind(op, TOFROM_BY_REFERENCE);
            } else if ty != "!fir.char<1>" {
                module.set_map_kind(op, TO_BY_REFERENCE);
            }
        }
    }
    Ok(())
}
