//! The transformational intrinsics. flang sets each result's type and rank, and frees it.

use super::descriptor::Descriptor;
use crate::arithmetic::index::Count;
use crate::bytes;
use crate::state::heap;
use core::ffi::CStr;

/// Allocates the elements of `result`, whose bounds are set, and returns their total size.
#[inline(always)]
fn allocate(entry_point: &CStr, result: Descriptor, element_bytes: usize) -> usize {
    result.set_element_bytes(element_bytes);
    let bytes = result.set_contiguous_strides();
    result.set_base(heap::allocate_on_heap(entry_point, bytes.max(1)));
    bytes
}

/// `transfer`. Without a `size`, an array is just long enough for the source.
#[inline(always)]
pub fn transfer(result: Descriptor, source: Descriptor, mold: Descriptor, size: Option<i64>) {
    let (element_size, count) = (source.element_bytes(), source.count());
    if result.rank() != 0 {
        let (source_bytes, mold_bytes) =
            ((element_size * count) as u64, mold.element_bytes() as u64);
        let min_size = (source_bytes + mold_bytes.saturating_sub(1)).div_or_self(mold_bytes) as i64;
        result.set_bounds(0, 1, size.unwrap_or(min_size));
    }
    let (result_bytes, mut elements) = (
        allocate(c"_FortranATransfer", result, mold.element_bytes()),
        source.elements(),
    );
    for index in 0..count {
        let start = result_bytes.min(index * element_size);
        // SAFETY: the element is live, and the copy ends within `result_bytes`.
        unsafe {
            bytes::copy(
                result.base().add(start),
                elements.advance(),
                element_size.min(result_bytes - start),
            )
        }
    }
}

/// `spread`, along the dimension `new_dimension`, counted from zero.
#[inline(always)]
pub fn spread(result: Descriptor, source: Descriptor, new_dimension: usize, copies: i64) {
    // The elements of the dimensions before the new one, which stay together.
    let mut inner_size = 1;
    for index in 0..source.rank() {
        let extent = source.dimension(index).extent;
        result.set_bounds(index + usize::from(index >= new_dimension), 1, extent);
        inner_size *= if index < new_dimension {
            extent as u64
        } else {
            1
        };
    }
    result.set_bounds(new_dimension, 1, copies);
    let (element_size, mut elements) = (source.element_bytes(), source.elements());
    allocate(c"_FortranASpread", result, element_size);
    let copies = copies.max(0) as u64;
    for index in 0..source.count() as u64 {
        let element = elements.advance();
        for copy in 0..copies {
            let result_index = (index.div_or_self(inner_size) * copies + copy) * inner_size
                + index.rem_or_zero(inner_size);
            // SAFETY: `result_index` is below the result's element count, and its elements have
            // `element_size`.
            unsafe {
                bytes::copy(
                    result.base().add(result_index as usize * element_size),
                    element,
                    element_size,
                )
            }
        }
    }
}
