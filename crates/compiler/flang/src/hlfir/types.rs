//! Takes FIR's types apart.

use crate::mlir::split_list;

/// The names and types of the components of `ty`, if it is a derived type.
pub fn list_components(ty: &str) -> Vec<(&str, &str)> {
    let list =
        (ty.strip_prefix("!fir.type<")).and_then(|rest| rest.split_once('{')?.1.strip_suffix("}>"));
    let components = split_list(list.unwrap_or_default()).into_iter();
    components.filter_map(|text| text.split_once(':')).collect()
}

/// The extents of `ty`, with `None` for a dynamic one, and its element type.
pub fn split_extents(ty: &str) -> (Vec<Option<usize>>, &str) {
    let Some(mut element) = unwrap_type(ty, "!fir.array") else {
        return (Vec::new(), ty);
    };
    let mut extents = Vec::new();
    while element.starts_with(|c: char| c == '?' || c.is_ascii_digit())
        && let Some((extent, rest)) = element.split_once('x')
    {
        extents.push(extent.parse().ok());
        element = rest;
    }
    (extents, element)
}

/// The rank and the element type of `ty`.
pub fn split_array_type(ty: &str) -> (usize, &str) {
    let (extents, element) = split_extents(ty);
    (extents.len(), element)
}

/// The parameter of `ty`, if it is `CONSTRUCTOR<PARAMETER>`.
pub fn unwrap_type<'a>(ty: &'a str, constructor: &str) -> Option<&'a str> {
    ty.strip_prefix(constructor)?
        .strip_prefix('<')?
        .strip_suffix('>')
}

/// What an address or a descriptor of type `ty` refers to. Any other type stands for itself.
pub fn get_pointee(ty: &str) -> &str {
    let mut constructors = [
        "!fir.ref",
        "!fir.heap",
        "!fir.ptr",
        "!fir.llvm_ptr",
        "!fir.box",
        "!fir.class",
    ]
    .into_iter();
    let parameter = constructors.find_map(|constructor| unwrap_type(ty, constructor));
    parameter.map_or(ty, |parameter| {
        parameter.strip_suffix(", volatile").unwrap_or(parameter)
    })
}

/// The array or scalar type behind all addresses and descriptors of `ty`.
pub fn get_data_type(ty: &str) -> &str {
    match get_pointee(ty) {
        pointee if pointee.len() == ty.len() => ty,
        pointee => get_data_type(pointee),
    }
}

pub fn format_reference(ty: &str) -> String {
    format!("!fir.ref<{ty}>")
}

pub fn is_descriptor(ty: &str) -> bool {
    ty.starts_with("!fir.box<") || ty.starts_with("!fir.class<")
}

pub fn is_address(ty: &str) -> bool {
    get_pointee(ty) != ty && !is_descriptor(ty)
}

pub fn is_pointer(ty: &str) -> bool {
    is_descriptor(ty) && get_pointee(ty).starts_with("!fir.ptr<")
}

pub fn is_allocatable(ty: &str) -> bool {
    is_descriptor(ty) && get_pointee(ty).starts_with("!fir.heap<")
}

pub fn is_character(ty: &str) -> bool {
    ty.starts_with("!fir.char<")
}

/// Whether `ty` is the address and length of a character variable.
pub fn is_character_descriptor(ty: &str) -> bool {
    ty.starts_with("!fir.boxchar<")
}

pub fn has_dynamic_length(ty: &str) -> bool {
    is_character(ty) && ty.ends_with(",?>")
}

/// Whether a value of type `ty` is or contains a descriptor.
pub fn has_descriptor(ty: &str) -> bool {
    let element = split_array_type(ty).1;
    is_descriptor(element)
        || list_components(element)
            .iter()
            .any(|(_, ty)| has_descriptor(ty))
}

/// Whether a value of type `ty` contains or refers to an object of the derived type `name`.
pub fn reaches_type(ty: &str, name: &str) -> bool {
    find_derived_type(ty).is_some_and(|derived| {
        get_type_name(derived) == Some(name)
            || list_components(derived)
                .iter()
                .any(|(_, ty)| reaches_type(ty, name))
    })
}

pub fn is_function(ty: &str) -> bool {
    ty.starts_with('(')
}

pub fn format_function_type(argument_types: &[&str], result_types: &[&str]) -> String {
    match result_types {
        [result] => format!("({}) -> {result}", argument_types.join(", ")),
        _ => format!(
            "({}) -> ({})",
            argument_types.join(", "),
            result_types.join(", ")
        ),
    }
}

/// The size of the intrinsic type `ty`, other than a character type.
pub fn get_bit_count(ty: &str) -> Option<u32> {
    if let Some(part) = unwrap_type(ty, "complex") {
        return Some(2 * get_bit_count(part)?);
    }
    if let Some(kind) = unwrap_type(ty, "!fir.logical") {
        return Some(8 * kind.parse::<u32>().ok()?);
    }
    ty.trim_start_matches(['b', 'f', 'i', 'u']).parse().ok()
}

/// Whether a value of type `ty` is or contains an allocatable. A pointer's target is no part of it.
pub fn has_allocatable(ty: &str) -> bool {
    let element = split_array_type(ty).1;
    is_allocatable(element)
        || list_components(element)
            .iter()
            .any(|(_, ty)| has_allocatable(ty))
}

/// The derived type of a variable of type `ty`, or of its elements.
pub fn find_derived_type(ty: &str) -> Option<&str> {
    Some(split_array_type(get_data_type(ty)).1).filter(|element| get_type_name(element).is_some())
}

/// The unique name of the derived type `ty`.
pub fn get_type_name(ty: &str) -> Option<&str> {
    ty.strip_prefix("!fir.type<")?
        .split(['{', '>', '(', ','])
        .next()
}

/// The type of the data of `ty`, if it is the descriptor of an allocatable that is not polymorphic
/// and has no deferred length.
pub fn get_allocatable_data(ty: &str) -> Option<&str> {
    let data = ty.strip_prefix("!fir.box<!fir.heap<")?.strip_suffix(">>")?;
    (!has_dynamic_length(split_array_type(data).1)).then_some(data)
}
