//! An array constructor whose size is not known at compile time.

use super::descriptor::Descriptor;
use crate::bytes;
use crate::state::heap;
use ptx_sys::driver;

/// The array under construction. Compiled code allocates this structure, and frees the elements.
pub struct Constructor {
    array: Descriptor,
    count: usize,
    capacity: usize,
    infers_length: bool,
}

impl Constructor {
    /// If `infers_length` is true, the first value sets the character length of the elements.
    #[inline(always)]
    pub fn new(array: Descriptor, infers_length: bool) -> Self {
        array.require_trivial(c"_FortranAInitArrayConstructorVector");
        let capacity = if array.base().is_null() {
            0
        } else {
            array.count()
        };
        Self {
            array,
            count: 0,
            capacity,
            infers_length,
        }
    }

    /// Appends the elements of an array, or a scalar.
    #[inline(never)]
    pub fn push_all(&mut self, values: Descriptor) {
        if core::mem::take(&mut self.infers_length) {
            self.array.set_element_bytes(values.element_bytes());
        }
        let mut elements = values.elements();
        for _ in 0..values.count() {
            // SAFETY: the element is live.
            unsafe { self.push(elements.advance(), values.element_bytes()) }
        }
    }

    #[inline(always)]
    pub fn element_bytes(&self) -> usize {
        self.array.element_bytes()
    }

    /// # Safety
    /// `value` is readable for `value_bytes`.
    #[inline(never)]
    pub unsafe fn push(&mut self, value: *const u8, value_bytes: usize) {
        let (array, element_size) = (self.array, self.element_bytes());
        let used = self.count * element_size;
        // SAFETY: the elements are on the heap, or null, and `capacity` of them are allocated.
        unsafe {
            if self.count == self.capacity {
                let old = array.base();
                self.capacity = 2 * self.count + 8;
                array.set_base(heap::allocate_on_heap(
                    c"_FortranAPushArrayConstructorValue",
                    (self.capacity * element_size).max(1),
                ));
                bytes::copy(array.base(), old, used);
                driver::free(old);
            }
            super::assignment::copy_padded(
                array.base().add(used),
                element_size,
                value,
                value_bytes,
            );
        }
        self.count += 1;
        array.set_bounds(0, 1, self.count as i64);
        array.set_contiguous_strides();
    }
}
