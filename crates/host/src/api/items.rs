//! Decodes a construct's list items, and expands their mappers.

use std::ffi::{c_char, c_void};

use smallvec::SmallVec;

use crate::layout::MapArrays;
use crate::mapping::{Item, MapType};
use crate::source::Name;

pub type Items = SmallVec<[Item; 16]>;

/// # Safety
/// `name` must be null or a static C string.
unsafe fn create_item(
    base: usize,
    begin: usize,
    bytes: usize,
    map_type: u64,
    name: *const c_char,
) -> Item {
    Item {
        base,
        begin,
        bytes,
        kind: MapType::from_bits_retain(map_type),
        // SAFETY: the caller guarantees the string.
        name: unsafe { Name::new(name) },
        argument_index: 0,
        has_members: false,
        has_mapper: false,
    }
}

/// # Safety
/// `arrays` must have `count` elements from a compiler.
pub unsafe fn decode_items(arrays: &MapArrays, count: usize, items: &mut Items) {
    for index in 0..count {
        // SAFETY: the caller guarantees the arrays, and a mapper expects these arguments.
        unsafe {
            let (base, begin) = (*arrays.bases.add(index), *arrays.begins.add(index));
            let (bytes, map_type) = (*arrays.sizes.add(index), *arrays.types.add(index));
            let name = if arrays.names.is_null() {
                std::ptr::null()
            } else {
                *arrays.names.add(index)
            };
            let mapper = if arrays.mappers.is_null() {
                None
            } else {
                *arrays.mappers.add(index)
            };
            let mut item = create_item(base, begin, bytes, map_type, name);
            let mapper = mapper.filter(|_| item.is_mapped());
            let next_type = (index + 1 < count)
                .then(|| MapType::from_bits_retain(*arrays.types.add(index + 1)));
            let parent_index = item
                .kind
                .get_parent_index()
                .filter(|&parent| parent < index);
            if let Some(parent) = parent_index.filter(|_| !arrays.names.is_null()) {
                item.name = item
                    .name
                    .with_fallback(Name::new(*arrays.names.add(parent)));
            }
            item.argument_index = index as u32;
            item.has_members = next_type.and_then(MapType::get_parent_index) == Some(index);
            // clang does not name the item that spans a structure's mapped members.
            if item.has_members && parent_index.is_none() && !arrays.names.is_null() {
                item.name = item
                    .name
                    .with_fallback(Name::new(*arrays.names.add(index + 1)));
            }
            item.has_mapper = mapper.is_some();
            items.push(item);
            if let Some(mapper) = mapper {
                let mut components = Vec::<Item>::new();
                mapper(
                    (&raw mut components).cast(),
                    base,
                    begin,
                    bytes,
                    map_type,
                    name,
                );
                append_components(&item, components, items);
            }
        }
    }
}

fn append_components(item: &Item, components: Vec<Item>, items: &mut Items) {
    items.extend(
        components
            .into_iter()
            .enumerate()
            .map(|(index, mut component)| {
                component.kind -= MapType::PARAMETER | MapType::RETURN_ADDRESS;
                // The components of a member are members.
                if !item.is_counted() {
                    component.kind |= MapType::MEMBER_OF;
                }
                // A generated mapper passes on only the map type, not the modifiers.
                if component.has(MapType::TO | MapType::FROM) {
                    component.kind |= item.kind & MapType::ALWAYS;
                }
                if index == 0 && component.is_mapped() {
                    component.kind |= item.kind & MapType::PRESENT;
                }
                component
            }),
    );
}

pub unsafe extern "C" fn count_mapper_components(handle: *mut c_void) -> usize {
    // SAFETY: the handle is from `decode_items`.
    unsafe { (*handle.cast::<Vec<Item>>()).len() }
}

pub unsafe extern "C" fn push_mapper_component(
    handle: *mut c_void,
    base: usize,
    begin: usize,
    bytes: usize,
    map_type: u64,
    name: *const c_char,
) {
    // SAFETY: the handle is from `decode_items`, and the name is the compiler's.
    let (components, item) = unsafe {
        (
            &mut *handle.cast::<Vec<Item>>(),
            create_item(base, begin, bytes, map_type, name),
        )
    };
    if let Some(index) = components.len().checked_sub(1) {
        components[index].has_members = item.kind.get_parent_index() == Some(index);
    }
    components.push(item);
}
