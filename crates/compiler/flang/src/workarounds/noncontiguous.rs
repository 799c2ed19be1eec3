//! Maps arrays whose elements may have gaps between them.
//!
//! flang 22 maps as many consecutive bytes as the elements have, although an assumed-shape array, a
//! pointer or a section of several dimensions can have any strides. Only the run-time strides tell,
//! so such a construct is bracketed by two calls of `noncontiguous.c`, which explains the rest.

use anyhow::Result;

use crate::hlfir::types::{
    get_data_type, get_pointee, has_dynamic_length, is_allocatable, is_character_descriptor,
    is_descriptor, split_extents,
};
use crate::hlfir::{Builder, Group, get_source_name};
use crate::mlir::{Module, Op, Value};

/// The routines that the edited module calls.
pub const SUPPORT_SOURCE: &str = include_str!("noncontiguous.c");
const BEGIN_FUNCTION: &str = "__warpomp_begin_spans";
const END_FUNCTION: &str = "__warpomp_end_spans";

/// The operation that ends a mapper, whose operands are its mappings.
const MAPPER: &str = "omp.declare_mapper.info";
/// The constructs, in the order of `enum construct`.
const CONSTRUCTS: [&str; 6] = [
    "omp.target",
    "omp.target_data",
    "omp.target_enter_data",
    "omp.target_exit_data",
    "omp.target_update",
    MAPPER,
];
/// The flags of a mapping, in the order of the bits of `enum flag`. Two more bits follow.
const FLAGS: [&str; 4] = ["to", "from", "always", "present"];
const HAS_MAPPER: i64 = 1 << FLAGS.len();
const IS_CHECKED: i64 = HAS_MAPPER << 1;

/// The indices of the words of `struct item`, and their count.
const HAS_GAPS_WORD: usize = 0;
const FIRST_INDEX_WORD: usize = 1;
const INPUT_WORDS: usize = 2;
const ITEM_WORD_COUNT: usize = 36;

/// Where the strides of a mapped variable are.
#[derive(Clone, Copy)]
enum Storage {
    /// The address of a descriptor.
    Descriptor(Value),
    /// The address of contiguous data, and its shape if its type does not give that.
    Contiguous(Value, Option<Value>),
}

fn find_storage(module: &Module, mapping: Op) -> Option<Storage> {
    let address = module.get_mapped_address(mapping);
    // `target update` and `target exit data` map the data without its descriptor.
    let base_field = (module.get_operand(mapping, Group::VarPtrPtr))
        .or_else(|| Some(module[module.find_definition(address, "fir.load")?].operands[0]));
    if let Some(offset) =
        base_field.and_then(|field| module.find_definition(field, "fir.box_offset"))
    {
        let descriptor = module[offset].operands[0];
        return is_descriptor(get_pointee(&module[descriptor].ty))
            .then_some(Storage::Descriptor(descriptor));
    }
    let (extents, element) = split_extents(get_pointee(&module[address].ty));
    if is_descriptor(element)
        || is_character_descriptor(element)
        || has_dynamic_length(element)
        || module.is_by_value(mapping)
        || module.get_operand(mapping, Group::Members).is_some()
    {
        return None;
    }
    let shape = match extents.contains(&None) {
        true => Some(module.get_operand(module.find_declaration(address)?, Group::Shape)?),
        false => None,
    };
    Some(Storage::Contiguous(address, shape))
}

/// Whether `bounds` have the form that flang gives a whole dimension.
fn is_whole_dimension(module: &Module, bounds: Op) -> bool {
    let [lower, upper, extent] =
        [Group::Lower, Group::Upper, Group::Extent].map(|group| module.get_operand(bounds, group));
    let difference = upper.and_then(|upper| module.find_definition(upper, "arith.subi"));
    lower.is_some_and(|lower| module.get_constant(lower) == Some(0))
        && difference.is_some_and(|op| {
            Some(module[op].operands[0]) == extent
                && module.get_constant(module[op].operands[1]) == Some(1)
        })
}

fn may_have_gaps(module: &Module, mapping: Op, storage: Storage) -> bool {
    let dimensions = module.list_definitions(mapping, Group::Bounds);
    let Some((_, inner_dimensions)) = dimensions.split_last() else {
        return false;
    };
    let has_any_strides = matches!(storage, Storage::Descriptor(address) if {
        !is_allocatable(get_pointee(&module[address].ty))
            && !module[address].definition.is_some_and(|op| module.has_fortran_attribute(op, "contiguous"))
    });
    has_any_strides
        || !inner_dimensions
            .iter()
            .all(|&bounds| is_whole_dimension(module, bounds))
}

/// The address of a descriptor of `storage`.
fn get_descriptor(builder: &mut Builder, storage: Storage) -> Value {
    match storage {
        Storage::Descriptor(address) => address,
        Storage::Contiguous(address, shape) => {
            let ty = builder.get_type(address);
            let shape = shape.or_else(|| {
                let extents = split_extents(get_data_type(&ty)).0.into_iter().flatten();
                let extents: Vec<_> = extents.map(|extent| builder.create_index(extent)).collect();
                builder.create_shape(&extents)
            });
            let descriptor = builder.create_descriptor(
                address,
                shape,
                None,
                &format!("!fir.box<{}>", get_data_type(&ty)),
            );
            builder.spill(descriptor)
        }
    }
}

/// The item that `mapping`, one of `mappings`, is for. The mapping of a descriptor names its data.
fn get_item_name(module: &Module, mappings: &[Op], mapping: Op) -> String {
    let address = module.get_mapped_address(mapping);
    let same_item = mappings
        .iter()
        .filter(|&&other| module.get_mapped_address(other) == address);
    let name = [&mapping]
        .into_iter()
        .chain(same_item)
        .map(|&op| module[op].get_text("name"))
        .find(|name| !name.is_empty());
    // The mappings of `do concurrent` have unique names.
    name.map_or("an array", get_source_name).to_owned()
}

fn get_word(builder: &mut Builder, table: Value, item_index: usize, word_index: usize) -> Value {
    let index = builder.create_index(item_index * ITEM_WORD_COUNT + word_index);
    builder.get_element(table, index, "i64")
}

/// The input fields of the `struct item` for `mapping`.
fn describe_item(
    builder: &mut Builder,
    mapping: Op,
    storage: Storage,
    name: &str,
) -> Result<Vec<Value>> {
    let mut flags = FLAGS
        .iter()
        .enumerate()
        .map(|(bit, flag)| i64::from(builder.has_map_flag(mapping, flag)) << bit)
        .sum();
    flags |= builder[mapping]
        .get_attribute("mapper_id")
        .map_or(0, |_| HAS_MAPPER);
    flags |= if may_have_gaps(builder, mapping, storage) {
        IS_CHECKED
    } else {
        0
    };
    let dimensions = builder.list_definitions(mapping, Group::Bounds);
    let mut words = vec![
        get_descriptor(builder, storage),
        builder.create_c_string(name),
        builder.create_constant(flags, "i64"),
        builder.create_index(dimensions.len()),
    ];
    for (bounds, group) in dimensions
        .into_iter()
        .flat_map(|bounds| [(bounds, Group::Lower), (bounds, Group::Upper)])
    {
        words.push(builder.get_operand(bounds, group).ok_or_else(|| {
            builder.build_error(
                mapping,
                &format!("flang maps `{name}` as if it were contiguous"),
                "declare it `contiguous`",
            )
        })?);
    }
    Ok(words)
}

/// Makes `mapping` map only the element at `first_index`, if `has_gaps`.
fn restrict_bounds(builder: &mut Builder, mapping: Op, has_gaps: Value, first_index: Value) {
    let zero = builder.create_index(0);
    let mut dimensions = Vec::new();
    for old in builder.list_definitions(mapping, Group::Bounds) {
        let index = if dimensions.is_empty() {
            first_index
        } else {
            zero
        };
        let [lower, upper] = [0, 1].map(|operand| {
            let bound = builder[old].operands[operand];
            let index = builder.convert(index, &builder.get_type(bound));
            builder.select(has_gaps, index, bound)
        });
        dimensions.push(builder.copy_bounds(old, lower, upper));
    }
    builder.set_group(mapping, Group::Bounds, &dimensions);
}

/// Appends the mappings of `group` to `mappings`, each after its members.
fn collect_mappings(module: &Module, op: Op, group: Group, mappings: &mut Vec<Op>) {
    for mapping in module.list_definitions(op, group) {
        collect_mappings(module, mapping, Group::Members, mappings);
        if !mappings.contains(&mapping) {
            mappings.push(mapping);
        }
    }
}

fn bracket_construct(module: &mut Module, construct: Op, kind: usize) -> Result<()> {
    let mut mappings = Vec::new();
    collect_mappings(module, construct, Group::Map, &mut mappings);
    let is_mapper = module[construct].is(MAPPER);
    // flang 22 has no groups in a mapper.
    if is_mapper && mappings.is_empty() {
        mappings.extend(
            module[construct]
                .operands
                .iter()
                .filter_map(|&operand| module[operand].definition),
        );
    }
    let items: Vec<_> = mappings
        .iter()
        .filter(|&&mapping| !module.is_attachment(mapping))
        .filter_map(|&mapping| Some((mapping, find_storage(module, mapping)?)))
        .collect();
    if !items
        .iter()
        .any(|&(mapping, storage)| may_have_gaps(module, mapping, storage))
    {
        return Ok(());
    }
    let mut builder = Builder::before(module, construct);
    let table = builder.allocate_on_stack(&format!(
        "!fir.array<{}xi64>",
        items.len() * ITEM_WORD_COUNT
    ));
    for (item_index, &(mapping, storage)) in items.iter().enumerate() {
        let name = get_item_name(&builder, &mappings, mapping);
        for (index, word) in describe_item(&mut builder, mapping, storage, &name)?
            .into_iter()
            .enumerate()
        {
            let (value, address) = (
                builder.convert(word, "i64"),
                get_word(&mut builder, table, item_index, INPUT_WORDS + index),
            );
            builder.store(value, address);
        }
    }
    let is_deferred = builder[construct].get_attribute("nowait").is_some()
        || builder.get_operand(construct, Group::Depend).is_some();
    let arguments = [
        builder.convert(table, "!fir.ref<i8>"),
        builder.create_constant(items.len() as i64, "i64"),
        builder.create_constant(kind as i64, "i64"),
        builder.create_constant(is_deferred.into(), "i64"),
        match builder.get_operand(construct, Group::If) {
            Some(condition) => builder.convert(condition, "i64"),
            None => builder.create_constant(1, "i64"),
        },
        builder.get_device_number(construct),
        {
            let location = builder.create_c_string(&builder.format_location(construct));
            builder.convert(location, "!fir.ref<i8>")
        },
    ];
    let state = builder.call(BEGIN_FUNCTION, &arguments, &["!fir.ref<i8>"]);
    // For a mapper, the call only stops the program if an item has gaps.
    if is_mapper {
        return Ok(());
    }
    for (item_index, &(mapping, storage)) in items.iter().enumerate() {
        if may_have_gaps(&builder, mapping, storage) {
            let [has_gaps, first_index] = [HAS_GAPS_WORD, FIRST_INDEX_WORD].map(|word_index| {
                let address = get_word(&mut builder, table, item_index, word_index);
                builder.load(address)
            });
            let has_gaps = builder.test_nonzero(has_gaps);
            // An attachment finds the data through the same bounds.
            let bounds = builder.get_group(mapping, Group::Bounds).to_vec();
            for &other in &mappings {
                if other == mapping
                    || (builder.is_attachment(other)
                        && builder.get_group(other, Group::Bounds) == bounds)
                {
                    restrict_bounds(&mut builder, other, has_gaps, first_index);
                }
            }
        }
    }
    // The new bounds must precede the mappings.
    for mapping in mappings {
        module.move_before(mapping, construct);
    }
    Builder::after(module, construct).call(END_FUNCTION, &state, &[]);
    Ok(())
}

pub fn map_spans(module: &mut Module) -> Result<()> {
    for (kind, name) in CONSTRUCTS.into_iter().enumerate() {
        for construct in module.find_all(&[name]) {
            bracket_construct(module, construct, kind)?;
        }
    }
    Ok(())
}

/// Whether `module` calls the routines of [`SUPPORT_SOURCE`].
pub fn needs_support(module: &Module) -> bool {
    module.find_symbol("func.func", BEGIN_FUNCTION).is_some()
}
