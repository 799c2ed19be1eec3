//! Converts LLVM 23's kernels to the form of LLVM 19 to 22, which the passes expect, and back.
//!
//! LLVM 23 has the launch environment as a kernel's last parameter, and no record count in the kernel
//! environment. The image keeps what LLVM 23's libomptarget relies on: the order of the parameters,
//! and the size of the kernel environment.

use crate::analysis::entry_points::Entry;
use crate::analysis::kernel::{Kernel, LLVM_23_ABI_ATTRIBUTE};
use crate::analysis::pointers::get_base;
use crate::collections::Set;
use warpomp_abi::layout::ConfigurationField::{ReductionBufferLength, ReductionDataSize};
use warpomp_abi::limits::REDUCTION_RECORD_COUNT;
use warpomp_llvm::{Module, Value};

pub fn move_launch_environments_first(module: &mut Module) {
    let environments = Entry::TargetInit.find_calls(module).into_iter();
    let environments: Set<_> = environments
        .filter_map(|init| get_base(init.arguments().next()?).as_variable())
        .filter(|environment| environment.initializer().is_some_and(lacks_record_count))
        .map(|environment| environment.name())
        .collect();
    for name in &environments {
        module.retype_variable(name, add_record_count);
    }
    let mut functions = Set::default();
    for kernel in Kernel::find_all(module) {
        if environments.contains(&kernel.environment.name()) {
            let entry = kernel.get_entry();
            let index = entry.parameter_count() - 1;
            entry
                .attributes()
                .set_string(LLVM_23_ABI_ATTRIBUTE, &index.to_string());
            for function in [entry, kernel.function] {
                functions.insert((function.name(), function.parameter_count()));
            }
        }
    }
    for (name, parameter_count) in functions {
        module.move_parameter(&name, parameter_count - 1, 0);
    }
}

pub fn move_launch_environments_last(module: &mut Module) {
    let entries: Vec<_> = (module.definitions())
        .filter_map(|entry| {
            Some((
                entry.name(),
                entry.attributes().get(LLVM_23_ABI_ATTRIBUTE)?.to_text(),
            ))
        })
        .collect();
    for (name, index) in entries {
        module.move_parameter(
            &name,
            0,
            index.parse().expect("the attribute holds an index"),
        );
    }
}

fn lacks_record_count(environment: Value) -> bool {
    let configuration = environment.get_element(0);
    configuration
        .is_some_and(|fields| fields.ty().fields().count() == ReductionBufferLength as usize)
}

/// The new field takes the space of the pointer to the dynamic environment, which nothing reads.
fn add_record_count(environment: Value<'_>) -> Value<'_> {
    let module = environment.module();
    let [configuration, location] = [0, 1].map(|index| {
        let element = environment.get_element(index);
        element.expect("a kernel environment starts with its configuration and its location")
    });
    let mut fields = Vec::from_iter((0..).map_while(|index| configuration.get_element(index)));
    let has_reduction = !fields[ReductionDataSize as usize].is_null();
    fields.push(module.const_int(32, u32::from(has_reduction) * REDUCTION_RECORD_COUNT));
    module.const_struct(&[module.const_struct(&fields), location])
}
