//! flang's array descriptors: those of `ISO_Fortran_binding.h`, and a type's address after them.

use super::derived::DerivedType;
use core::ffi::CStr;

const MAX_RANK: usize = 15;
const ALLOCATABLE: u8 = 2;
const HAS_TYPE: u8 = 1;

/// Type codes.
pub mod code {
    pub const INTEGER_1: i8 = 7;
    pub const INTEGER_8: i8 = 10;
    pub const LOGICAL_2: i8 = 13;
    pub const LOGICAL_8: i8 = 15;
    pub const REAL_4: i8 = 27;
    pub const REAL_8: i8 = 28;
    pub const COMPLEX_4: i8 = 34;
    pub const COMPLEX_8: i8 = 35;
    pub const LOGICAL_1: i8 = 39;
    pub const CHARACTER: i8 = 40;
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Dimension {
    pub lower: i64,
    pub extent: i64,
    /// In bytes.
    pub stride: i64,
}

#[repr(C)]
struct Header {
    base: *mut u8,
    element_bytes: usize,
    version: i32,
    rank: u8,
    code: i8,
    attribute: u8,
    extra: u8,
}

/// The address of a descriptor. Compiled code keeps it, and the elements that it describes, alive
/// during a call, which is what makes the accesses here sound.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Descriptor(core::ptr::NonNull<Header>);

impl Descriptor {
    #[inline(always)]
    fn header<'a>(self) -> &'a Header {
        // SAFETY: the descriptor is live, and no caller retains the reference.
        unsafe { self.0.as_ref() }
    }

    /// The first element; null if it is not allocated or associated.
    #[inline(always)]
    pub fn base(self) -> *mut u8 {
        self.header().base
    }

    #[inline(always)]
    pub fn set_base(self, base: *mut u8) {
        // SAFETY: the descriptor is live.
        unsafe { (*self.0.as_ptr()).base = base }
    }

    #[inline(always)]
    pub fn element_bytes(self) -> usize {
        self.header().element_bytes
    }

    #[inline(always)]
    pub fn set_element_bytes(self, bytes: usize) {
        // SAFETY: the descriptor is live.
        unsafe { (*self.0.as_ptr()).element_bytes = bytes }
    }

    #[inline(always)]
    pub fn rank(self) -> usize {
        self.header().rank.into()
    }

    /// One of [`code`], or another.
    #[inline(always)]
    pub fn code(self) -> i8 {
        self.header().code
    }

    #[inline(always)]
    pub fn is_allocatable(self) -> bool {
        self.header().attribute == ALLOCATABLE
    }

    #[inline(always)]
    fn dimension_ptr(self, index: usize) -> *mut Dimension {
        self.0
            .as_ptr()
            .wrapping_add(1)
            .cast::<Dimension>()
            .wrapping_add(index)
    }

    /// The dimension at an `index` below the rank.
    #[inline(always)]
    pub fn dimension(self, index: usize) -> Dimension {
        // SAFETY: `index` is below the rank.
        unsafe { self.dimension_ptr(index).read() }
    }

    /// Sets the bounds at an `index` below the rank. An empty dimension starts at one.
    #[inline(always)]
    pub fn set_bounds(self, index: usize, lower: i64, extent: i64) {
        let (lower, extent) = if extent > 0 { (lower, extent) } else { (1, 0) };
        // SAFETY: `index` is below the rank.
        unsafe {
            self.dimension_ptr(index).write(Dimension {
                lower,
                extent,
                stride: 0,
            })
        }
    }

    /// Copies the bounds of `other`, an array of the same rank; a scalar has none.
    #[inline(always)]
    pub fn copy_bounds_from(self, other: Self) {
        for index in 0..other.rank() {
            let Dimension { lower, extent, .. } = other.dimension(index);
            self.set_bounds(index, lower, extent);
        }
    }

    /// Becomes a copy of `other`, which has the same rank and type.
    #[inline(always)]
    pub fn copy_from(self, other: Self) {
        let bytes = other.dimension_ptr(other.rank()).addr() - other.0.addr().get();
        // SAFETY: both descriptors have the same rank, and so at least `bytes`.
        unsafe {
            let extra = self.header().extra;
            crate::bytes::copy(self.0.as_ptr().cast(), other.0.as_ptr().cast(), bytes);
            (*self.0.as_ptr()).extra = extra;
        }
    }

    /// Sets the strides of a contiguous array, and returns its size in bytes.
    #[inline(always)]
    pub fn set_contiguous_strides(self) -> usize {
        let mut bytes = self.element_bytes();
        for index in 0..self.rank() {
            // SAFETY: `index` is below the rank.
            unsafe { (*self.dimension_ptr(index)).stride = bytes as i64 }
            bytes = bytes.saturating_mul(self.dimension(index).extent as usize);
        }
        bytes
    }

    #[inline(always)]
    pub fn count(self) -> usize {
        (0..self.rank()).fold(1, |count, index| {
            count * self.dimension(index).extent.max(0) as usize
        })
    }

    #[inline(always)]
    pub fn is_contiguous(self) -> bool {
        let (mut bytes, mut has_gap) = (self.element_bytes() as i64, false);
        for index in 0..self.rank() {
            let Dimension { extent, stride, .. } = self.dimension(index);
            has_gap |= extent != 1 && stride != bytes;
            bytes *= extent;
        }
        !has_gap || bytes == 0
    }

    /// The addresses from its lowest byte to its highest, if it has an element.
    #[inline(always)]
    pub fn address_range(self) -> core::ops::Range<usize> {
        let (mut start, mut end) = (
            self.base().addr(),
            self.base().addr() + self.element_bytes(),
        );
        for index in 0..self.rank() {
            let Dimension { extent, stride, .. } = self.dimension(index);
            let offset = ((extent - 1) * stride) as isize;
            start = start.wrapping_add_signed(offset.min(0));
            end = end.wrapping_add_signed(offset.max(0));
        }
        start..end
    }

    /// A cursor over the elements in array element order. It wraps around after the last.
    #[inline(always)]
    pub fn elements(self) -> ElementCursor {
        ElementCursor {
            array: self,
            next: self.base(),
            subscripts: [0; _],
        }
    }

    #[inline(always)]
    fn derived_type<'a>(self) -> Option<&'a DerivedType> {
        if self.header().extra & HAS_TYPE == 0 {
            return None;
        }
        // SAFETY: `HAS_TYPE` means that a pointer to a constant, or null, follows the dimensions.
        unsafe {
            self.dimension_ptr(self.rank())
                .cast::<*const DerivedType>()
                .read()
                .as_ref()
        }
    }

    /// Fails unless the elements are trivially copyable and destructible.
    #[inline(always)]
    pub fn require_trivial(self, entry_point: &CStr) {
        if let Some(ty) = self.derived_type() {
            ty.require_trivial(entry_point);
        }
    }

    /// Gives each element the default values of its type, if that has any.
    #[inline(always)]
    pub fn initialise(self) {
        if let Some(ty) = self.derived_type().filter(|ty| ty.has_defaults()) {
            let mut elements = self.elements();
            for _ in 0..self.count() {
                // SAFETY: the element is live, and of that type.
                unsafe { ty.initialise(elements.advance()) }
            }
        }
    }
}

/// A position in an array.
pub struct ElementCursor {
    array: Descriptor,
    next: *mut u8,
    subscripts: [i64; MAX_RANK],
}

impl ElementCursor {
    /// The next element's address.
    #[inline(always)]
    pub fn advance(&mut self) -> *mut u8 {
        let element = self.next;
        for (index, subscript) in self
            .subscripts
            .iter_mut()
            .take(self.array.rank())
            .enumerate()
        {
            let Dimension { extent, stride, .. } = self.array.dimension(index);
            *subscript += 1;
            self.next = self.next.wrapping_offset(stride as isize);
            if *subscript < extent {
                break;
            }
            *subscript = 0;
            self.next = self.next.wrapping_offset((-extent * stride) as isize);
        }
        element
    }
}
