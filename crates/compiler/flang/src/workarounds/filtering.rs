//! Keeps the functions that device code references without calling them.
//!
//! flang 22 counts only calls when it selects a file's device functions. It removes the others, and
//! with them whatever references one: a `single` construct with `copyprivate`, the address of a
//! procedure, or the default initialization of a private variable.

use anyhow::Result;

use crate::hlfir::types::is_function;
use crate::mlir::{Attribute, Module, Op};

pub(super) const DECLARE_TARGET: &str = "omp.declare_target";
pub(super) const ANY_DEVICE: &str =
    "#omp.declaretarget<device_type = (any), capture_clause = (to)>";

/// The operations called `name` in device code that compute the address of a procedure.
fn find_procedure_addresses(module: &Module, name: &str) -> Vec<Op> {
    let mut addresses = module.find_all(&[name]);
    addresses
        .retain(|&op| is_function(&module[module[op].results[0]].ty) && module.is_device_code(op));
    addresses
}

/// Whether the filter has removed the address of a procedure from device code.
pub fn has_removed_procedure(filtered: &Module) -> bool {
    !find_procedure_addresses(filtered, "fir.undefined").is_empty()
}

/// The functions that copy the variables of `copyprivate` clauses.
pub fn list_copy_functions(module: &Module) -> Vec<&str> {
    let constructs = module.find_all(&["omp.single"]).into_iter();
    constructs
        .flat_map(|op| module[op].get_array("copyprivate_syms"))
        .filter_map(Attribute::as_str)
        .collect()
}

/// Whether the file has both a `copyprivate` clause and device code.
pub fn may_have_removed_copyprivate(filtered: &Module, host: &Module) -> bool {
    !list_copy_functions(host).is_empty()
        && filtered
            .iter_children(Module::ROOT)
            .any(|op| filtered[op].get_attribute(DECLARE_TARGET).is_some())
}

pub fn mark_referenced_functions(unfiltered: &mut Module) -> Result<()> {
    // A routine may yet turn out to be device code, and a copying function is harmless.
    let mut symbols = list_copy_functions(unfiltered);
    symbols.push("_FortranAInitialize");
    let addresses = find_procedure_addresses(unfiltered, "fir.address_of");
    symbols.extend(
        addresses
            .into_iter()
            .map(|op| unfiltered[op].get_text("symbol")),
    );
    let functions: Vec<_> = symbols
        .into_iter()
        .filter_map(|symbol| unfiltered.find_symbol("func.func", symbol))
        .collect();
    for function in functions {
        if unfiltered[function].get_attribute(DECLARE_TARGET).is_none() {
            unfiltered[function]
                .set_attribute(DECLARE_TARGET, Attribute::Opaque(ANY_DEVICE.into()));
        }
    }
    Ok(())
}
