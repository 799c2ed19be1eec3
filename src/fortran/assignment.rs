//! Assignment of arrays and strings, and the copies that make an argument contiguous.

use super::descriptor::{Descriptor, code};
use crate::bytes;
use crate::fatal_error::fatal;
use crate::state::heap;
use core::ffi::CStr;
use ptx_sys::driver;

/// The entry point that error messages name.
const ASSIGN: &CStr = c"_FortranAAssign";

/// Assigns a string, truncated or padded with blanks.
///
/// # Safety
/// `to` is valid for `to_bytes` and `from` for `from_bytes`, and they do not overlap.
#[inline(always)]
pub unsafe fn copy_padded(to: *mut u8, to_bytes: usize, from: *const u8, from_bytes: usize) {
    let common = to_bytes.min(from_bytes);
    // SAFETY: the caller guarantees that both ranges are valid and disjoint.
    unsafe {
        bytes::copy(to, from, common);
        to.add(common).write_bytes(b' ', to_bytes - common);
    }
}

/// Sets each element of `to` from the next address of `source`.
#[inline(always)]
fn fill_elements(to: Descriptor, source_bytes: usize, mut source: impl FnMut() -> *mut u8) {
    let (mut elements, bytes) = (to.elements(), to.element_bytes());
    for _ in 0..to.count() {
        // SAFETY: both are elements of live arrays that do not overlap.
        unsafe { copy_padded(elements.advance(), bytes, source(), source_bytes) }
    }
}

/// Copies an array of the same shape, or a scalar to each element. The two do not overlap.
#[inline(never)]
pub fn copy_elements(to: Descriptor, from: Descriptor) {
    let (bytes, count) = (from.element_bytes(), to.count());
    if bytes == to.element_bytes()
        && count == from.count()
        && to.is_contiguous()
        && from.is_contiguous()
    {
        // SAFETY: both arrays are contiguous, and have `count * bytes` bytes.
        return unsafe { bytes::copy(to.base(), from.base(), count * bytes) };
    }
    let mut elements = from.elements();
    fill_elements(to, bytes, || elements.advance());
}

/// Copies through a heap temporary, as all of `from` must be read before any of `to` is written.
#[inline(always)]
fn copy_overlapping(to: Descriptor, from: Descriptor) {
    let (bytes, count) = (from.element_bytes(), from.count());
    let (temporary, mut elements) = (
        heap::allocate_on_heap(ASSIGN, count * bytes),
        from.elements(),
    );
    for index in 0..count {
        // SAFETY: `temporary` has `count` elements.
        unsafe { bytes::copy(temporary.add(index * bytes), elements.advance(), bytes) }
    }
    let (mut next, step) = (temporary, if from.rank() == 0 { 0 } else { bytes });
    fill_elements(to, bytes, || {
        let element = next;
        next = element.wrapping_add(step);
        element
    });
    // SAFETY: the memory is from the heap.
    unsafe { driver::free(temporary) }
}

/// Whether an allocatable string takes the length of what is assigned to it.
#[derive(Clone, Copy, PartialEq)]
pub enum Length {
    Deferred,
    Fixed,
}

/// An assignment statement. An allocatable `to` takes the shape of `from`.
#[inline(never)]
pub fn assign(to: Descriptor, from: Descriptor, length: Length) {
    to.require_trivial(ASSIGN);
    let conforms =
        (0..from.rank()).all(|index| to.dimension(index).extent == from.dimension(index).extent);
    let infers_length = to.is_allocatable() && length == Length::Deferred;
    let lengths_differ = to.element_bytes() != from.element_bytes();
    if lengths_differ && !infers_length && to.code() != code::CHARACTER {
        fatal!(
            "%s: element sizes differ (to: %llu bytes, from: %llu); \
             only strings of the default kind can be truncated or padded on the device",
            ASSIGN.as_ptr(),
            to.element_bytes(),
            from.element_bytes(),
        );
    }
    if to.is_allocatable()
        && (to.base().is_null() || !conforms || (infers_length && lengths_differ))
    {
        // `from` may alias the old elements.
        let old = to.base();
        if infers_length {
            to.set_element_bytes(from.element_bytes());
        }
        to.copy_bounds_from(from);
        to.set_base(heap::allocate_on_heap(
            ASSIGN,
            to.set_contiguous_strides().max(1),
        ));
        copy_elements(to, from);
        // SAFETY: an allocatable's elements are on the heap, or null.
        return unsafe { driver::free(old) };
    }
    if to.count() != from.count() && from.rank() != 0 {
        fatal!(
            "%s: array sizes differ (to: %llu elements, from: %llu)",
            ASSIGN.as_ptr(),
            to.count(),
            from.count()
        );
    }
    let (written, read) = (to.address_range(), from.address_range());
    if to.count() * from.element_bytes() != 0
        && written.start < read.end
        && read.start < written.end
    {
        copy_overlapping(to, from);
    } else {
        copy_elements(to, from);
    }
}

/// Makes `copy` describe contiguous memory on the heap that holds the elements of `array`.
#[inline(always)]
pub fn copy_in(copy: Descriptor, array: Descriptor) {
    copy.copy_from(array);
    copy.set_base(heap::allocate_on_heap(
        c"_FortranACopyInAssign",
        copy.set_contiguous_strides().max(1),
    ));
    copy_elements(copy, array);
}
