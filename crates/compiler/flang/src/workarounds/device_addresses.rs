//! Gives the body of `target data` the device addresses that its clauses request (flang 22).

use anyhow::Result;

use crate::hlfir::types::{get_type_name, is_descriptor};
use crate::hlfir::{Builder, Group, Mapping, Predicate};
use crate::mlir::{Module, Op, Value};

const C_POINTER: &str = "_QM__fortran_builtinsT__builtin_c_ptr";

/// For `use_device_ptr`, flang looks up the address of a `c_ptr` variable instead of its value.
/// If the construct is inactive, the block argument is the host operand of its mapping.
pub fn translate_c_pointers(module: &mut Module) -> Result<()> {
    for construct in module.find_all(&["omp.target_data"]) {
        for Mapping {
            op: mapping,
            argument,
        } in module.list_mappings(construct, Group::UseDevicePtr)
        {
            if get_type_name(module.get_mapped_type(mapping)) != Some(C_POINTER) {
                continue;
            }
            let (address, users) = (
                module.get_mapped_address(mapping),
                module.list_users(construct, argument),
            );
            let mut builder = Builder::before(module, mapping);
            let field = builder.convert(address, "!fir.ref<i64>");
            let value = builder.load(field);
            module[mapping].operands[0] = builder.convert(value, &builder.get_type(address));

            let mut builder = Builder::at_start(module, construct);
            let argument_value = builder.convert(argument, "i64");
            let is_inactive = builder.compare(Predicate::Equal, argument_value, value);
            let selected = builder.select(is_inactive, address, argument);
            module.replace_operand(&users, argument, selected);
        }
    }
    Ok(())
}

/// Stores the device address in the descriptor at `copy`. Only the section that starts at
/// `lower_bounds` may be present.
fn translate_base_address(
    builder: &mut Builder,
    construct: Op,
    copy: Value,
    lower_bounds: &[Value],
) {
    let (descriptor, mut offset) = (builder.load(copy), builder.create_index(0));
    for (dimension, &lower) in lower_bounds.iter().enumerate() {
        let [_, _, stride] = builder.get_dimension(descriptor, dimension);
        let bytes = builder.apply("arith.muli", &[lower, stride]);
        offset = builder.apply("arith.addi", &[offset, bytes]);
    }
    let (offset, device) = (
        builder.convert(offset, "i64"),
        builder.get_device_number(construct),
    );
    let field = builder.convert(copy, "!fir.ref<i64>");
    let base = builder.load(field);
    let first = builder.apply("arith.addi", &[base, offset]);
    let mapped = builder.call("omp_get_mapped_ptr", &[first, device], &["i64"])[0];
    let mut is_translated = builder.test_nonzero(mapped);
    if let Some(condition) = builder.get_operand(construct, Group::If) {
        is_translated = builder.apply("arith.andi", &[is_translated, condition]);
    }
    let device_base = builder.apply("arith.subi", &[mapped, offset]);
    let selected = builder.select(is_translated, device_base, base);
    builder.store(selected, field);
}

/// For `use_device_addr`, flang makes the host read the device's copy of a descriptor. The body
/// gets a copy in host memory instead, with the device address of the data.
pub fn copy_descriptors_to_host(module: &mut Module) -> Result<()> {
    for construct in module.find_all(&["omp.target_data"]) {
        for Mapping {
            op: mapping,
            argument,
        } in module.list_mappings(construct, Group::UseDeviceAddr)
        {
            if !is_descriptor(module.get_mapped_type(mapping)) {
                continue;
            }
            let lower_bounds = module
                .list_definitions(mapping, Group::Members)
                .first()
                .and_then(|&data| {
                    let dimensions = module.list_definitions(data, Group::Bounds).into_iter();
                    dimensions
                        .map(|bounds| module.get_operand(bounds, Group::Lower))
                        .collect::<Option<Vec<_>>>()
                });
            let Some(lower_bounds) = lower_bounds else {
                return Err(module.build_error(
                    construct,
                    &format!(
                        "flang does not translate `{}` in `use_device_addr`",
                        module[mapping].get_text("name")
                    ),
                    "call `omp_get_mapped_ptr` instead",
                ));
            };
            let (users, ty) = (
                module.list_users(construct, argument),
                module.get_type(argument),
            );
            let mut builder = Builder::at_start(module, construct);
            let descriptor = builder.load(builder.get_mapped_address(mapping));
            let copy = builder.spill(descriptor);
            translate_base_address(&mut builder, construct, copy, &lower_bounds);
            // The argument for an assumed-shape array is a descriptor, and any other its address.
            let replacement = if is_descriptor(&ty) {
                builder.load(copy)
            } else {
                copy
            };
            let replacement = builder.convert(replacement, &ty);
            module.replace_operand(&users, argument, replacement);
        }
    }
    Ok(())
}
