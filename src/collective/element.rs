//! Reduction operands of up to 8 bytes, whose size and operator the link step has found.
//!
//! A value travels as the low bits of a `u64`. Once these functions are inlined the size is a
//! constant, and the conversions fold away.

use super::reduce::LaneValue;
use ptx_sys::register;
use ptx_sys::warp::{LaneMask, WARP_SIZE};

/// Returns `left` combined with `right`.
pub type CombineFn = extern "C" fn(left: u64, right: u64) -> u64;

/// The type of a scalar or of an array's elements, and the reduction's operator.
#[derive(Clone, Copy)]
pub struct ElementType {
    /// 1, 2, 4 or 8.
    pub bytes: u32,
    pub combine: CombineFn,
}

impl ElementType {
    /// The address of element `index` of `array`.
    #[inline(always)]
    pub fn get_address(self, array: *mut u8, index: u32) -> *mut u8 {
        array.wrapping_add(index as usize * self.bytes as usize)
    }

    /// # Safety
    /// Element `index` of `array` is valid and aligned.
    #[inline(always)]
    pub unsafe fn read(self, array: *mut u8, index: u32) -> u64 {
        let address = self.get_address(array, index);
        // SAFETY: the caller guarantees that the element is valid.
        unsafe {
            match self.bytes {
                1 => address.read().into(),
                2 => address.cast::<u16>().read().into(),
                4 => address.cast::<u32>().read().into(),
                _ => address.cast::<u64>().read(),
            }
        }
    }

    /// # Safety
    /// Element `index` of `array` is valid and aligned, and no other thread accesses it.
    #[inline(always)]
    pub unsafe fn write(self, array: *mut u8, index: u32, value: u64) {
        let address = self.get_address(array, index);
        // SAFETY: the caller guarantees that the element is valid.
        unsafe {
            match self.bytes {
                1 => address.write(value as u8),
                2 => address.cast::<u16>().write(value as u16),
                4 => address.cast::<u32>().write(value as u32),
                _ => address.cast::<u64>().write(value),
            }
        }
    }

    /// Combines `value` into element `index` of `array`.
    ///
    /// # Safety
    /// As for [`ElementType::write`].
    #[inline(always)]
    pub unsafe fn update(self, array: *mut u8, index: u32, value: u64) {
        // SAFETY: the caller guarantees that the element is valid.
        unsafe { self.write(array, index, (self.combine)(self.read(array, index), value)) }
    }

    /// Returns to lane 0 the reduction of `value` over this warp's part of threads `0..count`,
    /// which all call it.
    #[inline(always)]
    pub fn reduce_in_warp(self, value: u64, count: u32) -> u64 {
        let mut element = Element { ty: self, value };
        // SAFETY: `element` is this thread's own, and its shuffles access no memory.
        unsafe { element.reduce_in_warp(count) }
        element.value
    }

    /// Returns to every lane the reduction of the first `count` elements of `array`, for a count
    /// from 1 to 32.
    ///
    /// # Safety
    /// All 32 lanes call it, and those elements are valid.
    #[inline(always)]
    pub unsafe fn reduce_array_in_warp(self, array: *mut u8, count: u32) -> u64 {
        let lane = register::get_thread_id() % WARP_SIZE;
        // SAFETY: the index is below `count`, and all lanes execute each shuffle.
        unsafe {
            let value = self.read(array, lane.min(count - 1));
            let mut element = Element { ty: self, value };
            for step in 0..WARP_SIZE.ilog2() {
                element.combine_from_lane(1 << step, WARP_SIZE, lane + (1 << step) < count);
            }
            let warp = LaneMask::first(WARP_SIZE);
            match self.bytes {
                8 => warp.broadcast(element.value, 0),
                _ => warp.broadcast(element.value as u32, 0).into(),
            }
        }
    }
}

struct Element {
    ty: ElementType,
    value: u64,
}

impl LaneValue for Element {
    #[inline(always)]
    unsafe fn combine_from_lane(&mut self, delta: u32, lanes: u32, has_partner: bool) {
        let mask = LaneMask::first(lanes);
        let other = match self.ty.bytes {
            8 => mask.shuffle_down(self.value, delta, WARP_SIZE, lanes - 1),
            _ => (mask.shuffle_down(self.value as u32, delta, WARP_SIZE, lanes - 1)).into(),
        };
        if has_partner {
            self.value = (self.ty.combine)(self.value, other);
        }
    }
}
