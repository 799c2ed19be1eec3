//! Initializes private variables whose derived type has allocatable or pointer components.
//!
//! flang 22 does that in its host library, and drops those calls from device code.

use anyhow::Result;

use crate::hlfir::Builder;
use crate::hlfir::types::{
    find_derived_type, format_reference, get_allocatable_data, get_data_type, get_pointee,
    get_type_name, has_allocatable, has_descriptor, has_dynamic_length, is_descriptor, is_pointer,
    list_components, split_array_type, split_extents,
};
use crate::mlir::{Module, Op, Value};

const INIT_REGION: usize = 0;
const DEALLOC_REGION: usize = 2;

/// Makes the descriptor of type `ty` at `address` disassociated or unallocated.
fn nullify_descriptor(builder: &mut Builder, address: Value, ty: &str) {
    let (rank, element) = split_array_type(get_data_type(ty));
    let (zero, null) = (
        builder.create_index(0),
        builder.create_zero(get_pointee(ty)),
    );
    let shape = builder.create_shape(&vec![zero; rank]);
    let descriptor =
        builder.create_descriptor(null, shape, has_dynamic_length(element).then_some(zero), ty);
    builder.store(descriptor, address);
}

/// Gives the object of type `ty` at `address` its default initialization. Fails if the module does
/// not describe a derived type.
fn initialize_object(builder: &mut Builder, address: Value, ty: &str) -> Option<()> {
    let (extents, element) = split_extents(ty);
    if is_descriptor(ty) {
        nullify_descriptor(builder, address, ty);
    }
    let Some(type_name) = get_type_name(element) else {
        return Some(());
    };
    if !extents.is_empty() {
        let count = builder.create_index(extents.into_iter().product::<Option<_>>()?);
        return builder.create_element_loop(address, count, element, |body, address| {
            initialize_object(body, address, element)
        });
    }
    let description = builder.find_symbol("fir.type_info", type_name)?;
    for (index, (name, component)) in list_components(ty).into_iter().enumerate() {
        let initializer = (builder.iter_children(description))
            .find(|&op| builder[op].get_text("name") == name && !is_descriptor(component))
            .and_then(|op| Some(builder[op].get_attribute("init_val")?.as_str()?.to_owned()));
        let field = builder.get_component(address, index, component);
        match initializer {
            Some(symbol) => {
                builder.find_symbol("fir.global", &symbol)?;
                let source = builder.get_address(&symbol, &format_reference(component));
                let value = builder.load(source);
                builder.store(value, field);
            }
            None => initialize_object(builder, field, component)?,
        }
    }
    Some(())
}

/// Runs what `build_body` creates if the descriptor at `address` has data. It gets the descriptor and
/// the address of the data.
fn create_if_allocated<T>(
    builder: &mut Builder,
    address: Value,
    build_body: impl FnOnce(&mut Builder, Value, Value) -> T,
) -> T {
    let descriptor = builder.load(address);
    let ty = builder.get_type(descriptor);
    let data_type = match get_pointee(&ty) {
        data if data == get_data_type(data) => format_reference(data),
        pointer => pointer.to_owned(),
    };
    let data = builder.compute("fir.box_addr", &[descriptor], &data_type, &[]);
    let is_allocated = builder.test_nonzero(data);
    builder.create_if(is_allocated, |body| build_body(body, descriptor, data))
}

/// Initializes each element of the contiguous data of the descriptor of type `ty` at `address`.
fn initialize_elements(builder: &mut Builder, address: Value, ty: &str) -> Option<()> {
    let (rank, element) = split_array_type(get_data_type(ty));
    create_if_allocated(builder, address, |body, descriptor, data| {
        let mut count = body.create_index(1);
        for dimension in 0..rank {
            let [_, extent, _] = body.get_dimension(descriptor, dimension);
            count = body.apply("arith.muli", &[count, extent]);
        }
        body.create_element_loop(data, count, element, |body, address| {
            initialize_object(body, address, element)
        })
    })
}

/// Calls `visit` for each allocatable component of the `objects`, which have the type `ty`, with its
/// addresses and the type of its data. Fails on a polymorphic, deferred-length or nested one.
fn visit_allocatables(
    builder: &mut Builder,
    objects: &[Value],
    ty: &str,
    visit: fn(&mut Builder, &[Value], &str),
) -> Option<()> {
    if let Some(data) = get_allocatable_data(ty) {
        return find_derived_type(data)
            .is_none()
            .then(|| visit(builder, objects, data));
    }
    get_type_name(ty)?;
    for (index, (_, component)) in list_components(ty).into_iter().enumerate() {
        if has_allocatable(component) {
            let fields: Vec<_> = objects
                .iter()
                .map(|&object| builder.get_component(object, index, component))
                .collect();
            visit_allocatables(builder, &fields, component, visit)?;
        }
    }
    Some(())
}

/// Allocates the second of `descriptors` like the first.
fn allocate_like(builder: &mut Builder, descriptors: &[Value], data_type: &str) {
    create_if_allocated(builder, descriptors[0], |body, mold, _| {
        let rank = split_array_type(data_type).0;
        let dimensions: Vec<_> = (0..rank)
            .map(|dimension| body.get_dimension(mold, dimension))
            .collect();
        let extents: Vec<_> = dimensions.iter().map(|dimension| dimension[1]).collect();
        let bounds: Vec<_> = dimensions
            .iter()
            .flat_map(|&[lower, extent, _]| [lower, extent])
            .collect();
        let data = body.allocate_on_heap(data_type, &extents);
        let shape = body.create_shape_with_bounds(&bounds);
        let descriptor = body.create_descriptor(data, shape, None, &body.get_type(mold));
        body.store(descriptor, descriptors[1]);
    });
}

fn deallocate(builder: &mut Builder, descriptors: &[Value], _: &str) {
    create_if_allocated(builder, descriptors[0], |body, _, data| {
        body.create("fir.freemem", &[data], &[], &[])
    });
}

/// Replaces the regions that initialize and finalize a private scalar of the derived type `ty`.
fn define_scalar_privatizer(module: &mut Module, privatizer: Op, ty: &str) -> Option<()> {
    let reference = format_reference(ty);
    let (mut builder, objects) =
        Builder::in_new_region(module, privatizer, INIT_REGION, &[&reference, &reference]);
    initialize_object(&mut builder, objects[1], ty)?;
    visit_allocatables(&mut builder, &objects, ty, allocate_like)?;
    builder.create("omp.yield", &objects[1..], &[], &[]);
    let (mut builder, copy) =
        Builder::in_new_region(module, privatizer, DEALLOC_REGION, &[&reference]);
    visit_allocatables(&mut builder, &copy, ty, deallocate)?;
    builder.create("omp.yield", &[], &[], &[]);
    Some(())
}

/// Replaces the call of the device runtime's initialization, which traps on a pointer component.
fn initialize_without_runtime(module: &mut Module, privatizer: Op, ty: &str) -> Option<()> {
    for call in module.find_nested(privatizer, &["fir.call"]) {
        if module[call].get_text("callee") == "_FortranAInitialize" {
            module.detach(call);
        }
    }
    if module[privatizer].has_keyword("data_sharing_type", "firstprivate") {
        return Some(());
    }
    let [block] = module[privatizer].regions[INIT_REGION][..] else {
        return None;
    };
    let (copy, exit) = (
        module[block].arguments[1],
        *module[block].operations.last()?,
    );
    // The dynamic type of a polymorphic variable may have more components.
    ty.starts_with("!fir.box<")
        .then(|| initialize_elements(&mut Builder::before(module, exit), copy, ty))?
}

/// Each privatizer that initializes a derived type, with its type and the first construct in device
/// code that uses it.
fn find_derived_privatizers(module: &Module) -> Vec<(Op, String, Op)> {
    let find_device_user = |privatizer: Op| {
        let (symbol, ty) = (
            module[privatizer].get_text("sym_name"),
            module[privatizer].get_text("type"),
        );
        // A pointer's target is not copied.
        find_derived_type(ty)
            .filter(|_| !module[privatizer].regions[INIT_REGION].is_empty() && !is_pointer(ty))?;
        let user = module.iter_descendants(Module::ROOT).find(|&op| {
            module[op]
                .get_array("private_syms")
                .iter()
                .any(|own| own.as_str() == Some(symbol))
                && (module[op].is("omp.target") || module.is_device_code(op))
        })?;
        Some((privatizer, ty.to_owned(), user))
    };
    module
        .find_all(&["omp.private"])
        .into_iter()
        .filter_map(find_device_user)
        .collect()
}

/// Whether device code privatizes a derived type that the device runtime can initialize.
pub fn has_derived_privatizer(module: &Module) -> bool {
    (find_derived_privatizers(module).iter())
        .any(|(_, ty, _)| !find_derived_type(ty).is_some_and(has_descriptor))
}

pub fn initialize_components(module: &mut Module) -> Result<()> {
    for (privatizer, ty, user) in find_derived_privatizers(module) {
        let Some(derived) = find_derived_type(&ty).filter(|derived| has_descriptor(derived)) else {
            continue;
        };
        let is_private_scalar =
            module[privatizer].has_keyword("data_sharing_type", "private") && ty == derived;
        let outcome = match (is_private_scalar, has_allocatable(derived)) {
            (true, _) => define_scalar_privatizer(module, privatizer, &ty),
            (false, false) => initialize_without_runtime(module, privatizer, &ty),
            (false, true) => None,
        };
        if outcome.is_none() {
            let kind = if has_allocatable(derived) {
                "allocatable"
            } else {
                "pointer"
            };
            return Err(module.build_error(
                user,
                &format!("a `private` or `firstprivate` variable has {kind} components, which flang cannot copy on the device"),
                "privatize a separate array for each component, or `map` the variable if it is \
                 only read",
            ));
        }
    }
    Ok(())
}
