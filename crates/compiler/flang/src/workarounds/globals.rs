//! Makes device code use the copies of global variables that the host's runtime sets.

use anyhow::Result;

use super::filtering::{ANY_DEVICE, DECLARE_TARGET};
use crate::hlfir::types::{format_reference, get_pointee, is_descriptor};
use crate::hlfir::{Builder, Group};
use crate::mlir::{Attribute, Module, Op, Value};

const POINTER_TYPE: &str = "!fir.llvm_ptr<i8>";

/// The symbol of the reference pointer of the `link` variable `symbol`.
fn get_pointer_symbol(symbol: &str) -> String {
    format!("{symbol}_decl_tgt_ref_ptr")
}

/// The host's runtime cannot look up a symbol with common linkage in a device image.
pub fn export_common_blocks(module: &mut Module) -> Result<()> {
    for global in module.find_all(&["fir.global"]) {
        if is_declare_target(module, global) && module[global].get_text("linkName") == "common" {
            module[global].set_attribute("linkName", Attribute::String("weak".into()));
        }
    }
    Ok(())
}

/// The runtime stores the address of a mapped `link` variable in a reference pointer. flang loads
/// that only in a target region; a routine would use a separate, unset copy of the variable.
pub fn load_link_references(module: &mut Module) -> Result<()> {
    let mut globals = module.find_all(&["fir.global"]);
    globals.retain(|&global| module[global].has_keyword("omp.declare_target", "link"));
    for global in globals {
        let symbol = module[global].get_text("sym_name");
        let pointer = get_pointer_symbol(symbol);
        let mut references = module.find_all(&["fir.address_of"]);
        references
            .retain(|&op| module[op].get_text("symbol") == symbol && module.is_device_code(op));
        for reference in references {
            if module[global].get_text("linkName") == "internal" {
                return Err(module.build_error(
                    reference,
                    "a device routine cannot use a local `declare target link` variable",
                    "move the variable to a module",
                ));
            }
            let mut builder = Builder::before(module, reference);
            builder.create_global(&pointer, POINTER_TYPE, "weak", |body| {
                body.create_zero(POINTER_TYPE)
            });
            // flang 23 gives each other variable of the device internal linkage.
            if builder.is_from_flang_23()
                && let Some(variable) = builder.find_symbol("fir.global", &pointer)
            {
                builder[variable]
                    .set_attribute(DECLARE_TARGET, Attribute::Opaque(ANY_DEVICE.into()));
            }
            let pointer_address = builder.get_address(&pointer, &format_reference(POINTER_TYPE));
            let address = builder.load(pointer_address);
            let reference = &mut module[reference];
            (reference.name, reference.operands) = ("fir.convert".into(), vec![address]);
            reference.properties.clear();
        }
    }
    Ok(())
}

/// The global variable or common block that holds `address`.
fn find_global(module: &Module, mut address: Value) -> Option<Op> {
    loop {
        let definition = &module[module[address].definition?];
        match definition.name.as_str() {
            "hlfir.declare" | "fir.declare" | "fir.convert" | "fir.coordinate_of" => {
                address = definition.operands[0]
            }
            "fir.address_of" => {
                return module.find_symbol("fir.global", definition.get_text("symbol"));
            }
            _ => return None,
        }
    }
}

fn is_declare_target(module: &Module, global: Op) -> bool {
    module[global].get_attribute("omp.declare_target").is_some()
}

/// flang substitutes a kernel's parameter for the uses of a mapped address after it has folded
/// constants. For a variable inside a common block or an `equivalence` group, an element with constant
/// subscripts is by then another constant, which stays on an unset device copy of the whole storage.
pub fn hide_shared_storage(module: &mut Module) -> Result<()> {
    for target in module.find_all(&["omp.target"]) {
        let groups = [Group::Map, Group::HasDeviceAddr];
        for mapping in groups
            .map(|group| module.list_definitions(target, group))
            .concat()
        {
            let address = module.get_mapped_address(mapping);
            if let Some(global) = find_global(module, address)
                && !is_declare_target(module, global)
                && module[global].get_text("type") != get_pointee(&module[address].ty)
            {
                let mut builder = Builder::before(module, mapping);
                let copy = builder.create_opaque_copy(address);
                builder.set_group(mapping, Group::VarPtr, &[copy]);
            }
        }
    }
    Ok(())
}

/// Makes `construct` store the device address of `mapping` in the reference pointer of `global`.
fn attach_reference_pointer(module: &mut Module, construct: Op, mut mapping: Op, global: Op) {
    let (original, address) = (module[mapping].clone(), module.get_mapped_address(mapping));
    let mut builder = Builder::before(module, mapping);
    let (symbol, ty) = (
        builder[global].get_text("sym_name").to_owned(),
        builder.get_type(address),
    );
    let is_device =
        builder[Module::ROOT].get_attribute("omp.is_target_device") == Some(&Attribute::Bool(true));
    let pointer_address = (!is_device).then(|| {
        let pointer = get_pointer_symbol(&symbol);
        builder.create_global(&pointer, POINTER_TYPE, "weak", |body| {
            let address = body.get_address(&symbol, &ty);
            body.convert(address, POINTER_TYPE)
        });
        builder.get_address(&pointer, &format_reference(POINTER_TYPE))
    });
    if builder.is_from_flang_23() {
        // Only the host's module needs the attachment, which is no parameter of a kernel.
        if let Some(pointer_address) = pointer_address {
            // flang reads the start of the array through `field`, and attaches the pointer.
            let integer = builder.convert(address, "i64");
            let field = builder.spill(integer);
            let field = builder.convert(field, &format!("!fir.llvm_ptr<{ty}>"));
            let (data_type, bounds) = (
                builder.get_mapped_type(mapping).to_owned(),
                builder.get_group(mapping, Group::Bounds).to_vec(),
            );
            let attachment = builder.create_attachment(pointer_address, field, &bounds, &data_type);
            builder.append_operand(construct, Group::Map, attachment);
        }
        return;
    }
    // The body of a region cannot use a mapping that has a pointer, so a second one gets that.
    if builder[construct].is("omp.target") {
        let second_address = builder.create_opaque_copy(address);
        mapping = builder.create_copy(&original, &original.operands, &[&ty]);
        builder.set_group(mapping, Group::VarPtr, &[second_address]);
        let entry = builder[mapping].results[0];
        builder.append_operand(construct, Group::Map, entry);
    }
    builder.set_group(mapping, Group::VarPtrPtr, pointer_address.as_slice());
}

/// flang ignores where a section of a `declare target` array starts. This hides the attribute, so that
/// the section is mapped like any other, and attached to the reference pointer of a `link` array.
pub fn map_sections_as_variables(module: &mut Module) -> Result<()> {
    let constructs = [
        "omp.target",
        "omp.target_data",
        "omp.target_enter_data",
        "omp.target_exit_data",
        "omp.target_update",
    ];
    for construct in module.find_all(&constructs) {
        for mapping in module.list_definitions(construct, Group::Map) {
            let address = module.get_mapped_address(mapping);
            let ty = module.get_type(address);
            let is_section = module.has_subscripts(mapping) && !is_descriptor(get_pointee(&ty));
            let Some(global) = find_global(module, address)
                .filter(|&global| is_section && is_declare_target(module, global))
            else {
                continue;
            };
            let mut builder = Builder::before(module, mapping);
            let copy = builder.create_opaque_copy(address);
            builder.set_group(mapping, Group::VarPtr, &[copy]);
            // Device routines cannot use a local `link` variable, and a common block has no
            // reference pointers for its members.
            if !builder[construct].is("omp.target_update")
                && builder[global].has_keyword("omp.declare_target", "link")
                && builder[global].get_text("linkName") != "internal"
                && builder[global].get_text("type") == get_pointee(&ty)
            {
                attach_reference_pointer(module, construct, mapping, global);
            }
        }
    }
    Ok(())
}

/// Under `target data`, flang does not attach the data of a `declare target` allocatable or pointer to
/// its descriptor, which device routines read. This hides the attribute from the descriptor's mapping.
pub fn attach_in_data_regions(module: &mut Module) -> Result<()> {
    for construct in module.find_all(&["omp.target_data"]) {
        for mapping in module.list_definitions(construct, Group::Map) {
            let address = module.get_mapped_address(mapping);
            if module.get_operand(mapping, Group::Members).is_some()
                && let Some(global) = find_global(module, address)
                && is_declare_target(module, global)
                && !module[global].has_keyword("omp.declare_target", "link")
            {
                let mut builder = Builder::before(module, mapping);
                let copy = builder.create_opaque_copy(address);
                builder.set_group(mapping, Group::VarPtr, &[copy]);
            }
        }
    }
    Ok(())
}
