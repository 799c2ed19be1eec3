//! `target update`.

use std::ops::Range;
use std::slice;

use super::construct::Construct;
use super::item::{Item, MapType};
use super::plan::{Method, Transfer};
use crate::error::Result;
use crate::layout::StridedDimension;
use crate::shape::{Dimension, Shape, iter_addresses};

impl Construct<'_> {
    pub fn update_items(&mut self) -> Result<()> {
        for item in self.items.iter().filter(|item| item.is_mapped()) {
            match item.has(MapType::STRIDED) {
                true => self.update_strided(item)?,
                false => self.update_range(item, item.range())?,
            }
        }
        Ok(())
    }

    fn update_range(&mut self, item: &Item, range: Range<usize>) -> Result<()> {
        let Some(id) = self.table.find_present(range.clone()) else {
            return self.check_absent(&Item {
                begin: range.start,
                bytes: range.len(),
                ..*item
            });
        };
        self.visit(id);
        if item.has(MapType::TO) {
            let last_upload = self.table[id].last_upload;
            self.upload(id, range.clone(), item.name);
            // The program orders its updates, so a kernel on another part of the array may overlap
            // this one. With a cache, a later construct may omit its own copy and rely on it.
            if self.table[id].cache.is_none() {
                self.table[id].last_upload = last_upload;
            }
        }
        if item.has(MapType::FROM) {
            self.download(id, range, item.name);
        }
        Ok(())
    }

    fn update_strided(&mut self, item: &Item) -> Result<()> {
        let first = item.begin as *const StridedDimension;
        // SAFETY: the caller of `new` guarantees that the item's memory is readable.
        let (begin, shape) = unsafe {
            match item.has(MapType::BYTE_OFFSETS) {
                true => decode_section_23(item.base, slice::from_raw_parts(first, item.bytes)),
                false => decode_section(item.base, read_dimensions(first, item.bytes)),
            }
        };
        let whole_entry = shape.get_source_range(begin).and_then(|range| {
            let id = self.table.find(range.clone()).get_containing()?;
            self.table[id]
                .iter_attachments(range)
                .next()
                .is_none()
                .then_some(id)
        });
        let Some(id) = whole_entry.filter(|_| !shape.dimensions.is_empty()) else {
            return iter_addresses(&shape.dimensions, begin, begin)
                .try_for_each(|(run, _)| self.update_range(item, run..run + shape.run_bytes));
        };
        self.visit(id);
        let entry = &mut self.table[id];
        entry.disable_cache();
        entry.visit.last_upload_index = None;
        let transfers = match item.has(MapType::TO) {
            true => &mut self.plan.uploads,
            false => &mut self.plan.downloads,
        };
        transfers.push(Transfer {
            host: begin,
            device: entry.translate(begin),
            bytes: shape.count_bytes(),
            name: item.name,
            method: Method::Strided(shape),
            is_mapped: true,
            time: 0..0,
        });
        Ok(())
    }
}

/// The dimensions of a strided section, which end with one that describes a single element.
///
/// clang 19 to 22 passes their number as `size`, unless the section's last length is not a constant: then
/// `size` is that length in bytes. An outer dimension of one row has a larger stride than that,
/// unless the section covers the row, which then serves as the element.
///
/// # Safety
/// `first` and `size` must be a compiler's, for a strided list item.
unsafe fn read_dimensions<'a>(
    first: *const StridedDimension,
    size: usize,
) -> &'a [StridedDimension] {
    let is_last = |&count: &usize| {
        // SAFETY: the search ends at the last dimension at the latest.
        let dimension = unsafe { &*first.add(count - 1) };
        (dimension.lower_bound, dimension.count) == (0, 1)
            && (count == size || dimension.stride_bytes <= size)
    };
    let count = (2..).take_while(|_| size > 0).find(is_last).unwrap_or(0);
    // SAFETY: the search has read that many.
    unsafe { slice::from_raw_parts(first, count) }
}

/// The first address and the shape of a strided array section.
fn decode_section(base: usize, dimensions: &[StridedDimension]) -> (usize, Shape) {
    let Some((element, dimensions)) = dimensions.split_last() else {
        return (base, Shape::contiguous(0));
    };
    let mut begin = base;
    for (index, dimension) in dimensions.iter().rev().enumerate() {
        // A lower bound counts elements of its dimension. clang gives their size only for the
        // innermost; for the others the stride equals it if the section's step is one.
        let unit = if index == 0 { element } else { dimension };
        begin = begin.wrapping_add(dimension.lower_bound.wrapping_mul(unit.stride_bytes));
    }
    (
        begin,
        create_shape(element.count * element.stride_bytes, dimensions),
    )
}

/// The same for LLVM 23, whose last dimension counts the bytes of an element.
fn decode_section_23(base: usize, dimensions: &[StridedDimension]) -> (usize, Shape) {
    let offsets = dimensions.iter().map(|dimension| dimension.lower_bound);
    (
        offsets.fold(base, usize::wrapping_add),
        create_shape(1, dimensions),
    )
}

fn create_shape(element_bytes: usize, dimensions: &[StridedDimension]) -> Shape {
    let loops = dimensions.iter().rev().map(|dimension| Dimension {
        count: dimension.count,
        source_stride: dimension.stride_bytes,
        destination_stride: dimension.stride_bytes,
    });
    Shape::new(element_bytes, loops)
}
