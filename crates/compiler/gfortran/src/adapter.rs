//! Generates the C function through which flang's code calls a procedure of gfortran's.

use crate::procedure::{Passing, Procedure};
use crate::types::Type;

/// What the adapters of one module need before them.
pub const PROLOGUE: &str = include_str!("descriptor.c");

/// The definition of the function `name`, which takes flang's arguments and calls `procedure`.
pub fn format_adapter(name: &str, procedure: &Procedure) -> String {
    // Each is a C type and a name or an expression. Character lengths follow all other arguments.
    let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
    let (mut length_parameters, mut length_arguments) = (Vec::new(), Vec::new());
    let mut descriptors = String::new();
    let result_type = match procedure.result {
        None => "void".into(),
        Some(Type::Character { .. }) => {
            parameters = vec![
                ("void *".to_owned(), "result".to_owned()),
                ("size_t".into(), "result_length".into()),
            ];
            arguments.clone_from(&parameters);
            "void".into()
        }
        Some(data_type) => get_c_type(data_type),
    };
    for (index, &(symbol, passing)) in procedure.arguments.iter().enumerate() {
        let (parameter, length) = (format!("argument{index}"), format!("length{index}"));
        let c_type = match passing {
            Passing::Value(data_type) => get_c_type(data_type),
            _ => "void *".into(),
        };
        let mut argument = parameter.clone();
        match passing {
            Passing::Reference(Type::Character { .. }) => {
                length_parameters.push(("size_t".to_owned(), length.clone()));
                length_arguments.push(("size_t".to_owned(), length));
            }
            Passing::Descriptor(data_type) => {
                descriptors += &format!("  struct gfortran_descriptor descriptor{index};\n");
                argument = format!(
                    "convert_descriptor(&descriptor{index}, {parameter}, {}, \"the argument `{}` of `{}`\")",
                    get_type_code(data_type),
                    symbol.name,
                    procedure.symbol.name
                );
                if let Type::Character { .. } = data_type {
                    length_arguments
                        .push(("size_t".into(), format!("get_element_size({parameter})")));
                }
            }
            _ => {}
        }
        parameters.push((c_type.clone(), parameter));
        arguments.push((c_type, argument));
    }
    parameters.extend(length_parameters);
    arguments.extend(length_arguments);

    let parameters = Vec::from_iter(
        parameters
            .iter()
            .map(|(c_type, name)| format!("{c_type} {name}")),
    );
    let (argument_types, arguments): (Vec<_>, Vec<_>) = arguments.into_iter().unzip();
    let callee = procedure.symbol.get_link_name();
    format!(
        "{result_type} {callee}({});\n{result_type} {name}({}) {{\n{descriptors}  return {callee}({});\n}}\n",
        argument_types.join(", "),
        parameters.join(", "),
        arguments.join(", ")
    )
}

/// The only derived types that an adapter gets by value are `c_ptr` and `c_funptr`.
fn get_c_type(data_type: Type) -> String {
    match data_type {
        Type::Integer { kind: 16 } | Type::Logical { kind: 16 } => "__int128".into(),
        Type::Integer { kind } | Type::Logical { kind } => format!("int{}_t", kind * 8),
        Type::Real { kind: 4 } => "float".into(),
        Type::Real { .. } => "double".into(),
        Type::Complex { kind } => format!("{} _Complex", get_c_type(Type::Real { kind })),
        Type::Character { .. } | Type::Derived(_) | Type::Assumed => "void *".into(),
    }
}

/// The type's number in gfortran's descriptors. An assumed type is as opaque as a derived one.
fn get_type_code(data_type: Type) -> u8 {
    match data_type {
        Type::Integer { .. } => 1,
        Type::Logical { .. } => 2,
        Type::Real { .. } => 3,
        Type::Complex { .. } => 4,
        Type::Derived(_) | Type::Assumed => 5,
        Type::Character { .. } => 6,
    }
}
