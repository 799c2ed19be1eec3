//! Names the variables that a construct maps implicitly, for the host runtime's reports.
//!
//! flang passes the runtime the name in a mapping's location, which only an explicit one has.

use crate::mlir::Module;

pub fn name_implicit_mappings(module: &mut Module) {
    for op in module.find_all(&["omp.map.info"]) {
        let name = module[op].get_text("name").to_owned();
        if name.is_empty() {
            continue;
        }
        // The mapping of a descriptor's data is an operand, and has no name.
        let operands = module[op].operands.iter();
        let members = operands.filter_map(|&value| module.find_definition(value, "omp.map.info"));
        let unnamed = members.filter(|&member| module[member].get_text("name").is_empty());
        for op in Vec::from_iter(unnamed.chain([op])) {
            if let Some(location) = module[op].location.clone()
                && !module.is_name_location(&location)
            {
                module[op].location = Some(format!("\"{name}\"({location})").into());
            }
        }
    }
}
