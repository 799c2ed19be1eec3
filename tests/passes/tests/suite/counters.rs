//! Queries that several files of tests use.

use warpomp_abi::flags::ExecMode;
use warpomp_abi::layout::ConfigurationField;
use warpomp_llvm::{Global, Value};
use warpomp_pass_tests::Scope;

/// The kernel environment of the scope's root.
pub fn get_environment<'m>(scope: &Scope<'m>) -> Global<'m> {
    let name = format!("{}_kernel_environment", scope.root.name());
    scope.module.get_variable(&name).unwrap()
}

pub fn get_configuration_field(scope: &Scope, field: ConfigurationField) -> usize {
    let configuration = get_environment(scope)
        .initializer()
        .and_then(|environment| environment.get_element(0));
    let value = configuration.and_then(|fields| fields.get_element(field as u32));
    value.and_then(Value::as_integer).unwrap() as usize
}

/// Counts 1 if the kernel's execution mode is `mode`.
pub fn count_exec_mode(mode: ExecMode) -> impl Fn(&Scope) -> usize {
    move |scope| {
        usize::from(
            get_configuration_field(scope, ConfigurationField::ExecMode)
                == usize::from(mode.bits()),
        )
    }
}

/// Counts the calls of `prefix` whose argument `index` is the constant `value`.
pub fn count_calls_with(
    prefix: &str,
    index: usize,
    value: impl Into<i64>,
) -> impl Fn(&Scope) -> usize {
    let value = Some(value.into());
    move |scope| {
        let calls = scope.find_calls(prefix).into_iter();
        calls
            .filter(|call| call.operand(index).as_integer() == value)
            .count()
    }
}

/// Counts 1 if the root has the function attribute `name`.
pub fn count_root_attribute(name: &str) -> impl Fn(&Scope) -> usize {
    move |scope| scope.root.attributes().has(name).into()
}
