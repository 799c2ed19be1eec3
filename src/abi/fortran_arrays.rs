//! Fortran's assignment and allocation, and the array intrinsics that flang does not expand.
#![allow(non_snake_case, reason = "flang's names")]

use crate::bytes::slice_from_raw;
use crate::fortran::allocation::{allocate, deallocate, resolve_stat};
use crate::fortran::assignment::{self, Length};
use crate::fortran::constructor::Constructor;
use crate::fortran::descriptor::Descriptor;
use crate::fortran::transforms;
use core::ffi::c_char;
use ptx_sys::{driver, float};

/// With a line number, the source location of the statement.
type SourceFile = *const c_char;
/// The variable of `errmsg=`.
type ErrorMessage = Option<Descriptor>;
/// CUDA Fortran's stream or copying function.
type CudaArgument = *const u8;

#[unsafe(no_mangle)]
extern "C" fn _FortranAAssign(to: Descriptor, from: Descriptor, _: SourceFile, _line: i32) {
    assignment::assign(to, from, Length::Deferred);
}

#[unsafe(no_mangle)]
extern "C" fn _FortranAAssignTemporary(
    to: Descriptor,
    from: Descriptor,
    _: SourceFile,
    _line: i32,
) {
    assignment::assign(to, from, Length::Deferred);
}

#[unsafe(no_mangle)]
extern "C" fn _FortranAAssignExplicitLengthCharacter(
    to: Descriptor,
    from: Descriptor,
    _: SourceFile,
    _line: i32,
) {
    assignment::assign(to, from, Length::Fixed);
}

#[unsafe(no_mangle)]
extern "C" fn _FortranAIsContiguous(array: Descriptor) -> bool {
    array.is_contiguous()
}

#[unsafe(no_mangle)]
extern "C" fn _FortranACopyInAssign(
    copy: Descriptor,
    array: Descriptor,
    _: SourceFile,
    _line: i32,
) {
    assignment::copy_in(copy, array);
}

/// `array` is absent if the callee cannot have modified the copy.
#[unsafe(no_mangle)]
unsafe extern "C" fn _FortranACopyOutAssign(
    array: Option<Descriptor>,
    copy: Descriptor,
    _: SourceFile,
    _line: i32,
) {
    if let Some(array) = array {
        assignment::copy_elements(array, copy);
    }
    // SAFETY: the copy came from `_FortranACopyInAssign`.
    unsafe { driver::free(copy.base()) }
}

#[unsafe(no_mangle)]
extern "C" fn _FortranAInitialize(variable: Descriptor, _: SourceFile, _line: i32) {
    variable.initialise();
}

#[unsafe(no_mangle)]
unsafe extern "C" fn _FortranAInitArrayConstructorVector(
    memory: *mut Constructor,
    array: Descriptor,
    infers_length: bool,
    _: SourceFile,
    _line: i32,
) {
    // SAFETY: the compiler reserves 80 bytes.
    unsafe { memory.write(Constructor::new(array, infers_length)) }
}

#[unsafe(no_mangle)]
extern "C" fn _FortranAPushArrayConstructorValue(
    constructor: &mut Constructor,
    values: Descriptor,
) {
    constructor.push_all(values);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn _FortranAPushArrayConstructorSimpleScalar(
    constructor: &mut Constructor,
    value: *const u8,
) {
    // SAFETY: the value is of the array's type.
    unsafe { constructor.push(value, constructor.element_bytes()) }
}

/// Declares the entry points that are common to allocatables and pointers.
macro_rules! allocation {
    ($set_bounds:ident $apply_mold:ident $allocate_source:ident $deallocate:ident) => {
        #[unsafe(no_mangle)]
        extern "C" fn $set_bounds(variable: Descriptor, dimension: u32, lower: i64, upper: i64) {
            if can_set_shape(variable) {
                variable.set_bounds(dimension as usize, lower, upper - lower + 1);
            }
        }

        #[unsafe(no_mangle)]
        extern "C" fn $apply_mold(variable: Descriptor, mold: Descriptor, _rank: i32) {
            if can_set_shape(variable) {
                if variable.element_bytes() == 0 {
                    variable.set_element_bytes(mold.element_bytes());
                }
                variable.copy_bounds_from(mold);
            }
        }

        #[unsafe(no_mangle)]
        extern "C" fn $allocate_source(
            variable: Descriptor,
            source: Descriptor,
            has_stat: bool,
            message: ErrorMessage,
            _: SourceFile,
            _line: i32,
        ) -> i32 {
            let result =
                allocate(variable).map(|()| assignment::assign(variable, source, Length::Fixed));
            resolve_stat(result, has_stat, message)
        }

        #[unsafe(no_mangle)]
        extern "C" fn $deallocate(
            variable: Descriptor,
            has_stat: bool,
            message: ErrorMessage,
            _: SourceFile,
            _line: i32,
        ) -> i32 {
            resolve_stat(deallocate(variable), has_stat, message)
        }
    };
}
allocation!(_FortranAAllocatableSetBounds _FortranAAllocatableApplyMold
    _FortranAAllocatableAllocateSource _FortranAAllocatableDeallocate);
allocation!(_FortranAPointerSetBounds _FortranAPointerApplyMold
    _FortranAPointerAllocateSource _FortranAPointerDeallocate);

/// An allocated allocatable keeps its shape, and the statement then fails.
#[inline(always)]
fn can_set_shape(variable: Descriptor) -> bool {
    !variable.is_allocatable() || variable.base().is_null()
}

#[unsafe(no_mangle)]
extern "C" fn _FortranAPointerAllocate(
    variable: Descriptor,
    has_stat: bool,
    message: ErrorMessage,
    _: SourceFile,
    _line: i32,
    _: CudaArgument,
) -> i32 {
    resolve_stat(
        allocate(variable).map(|()| variable.initialise()),
        has_stat,
        message,
    )
}

#[unsafe(no_mangle)]
extern "C" fn _FortranAAllocatableAllocate(
    variable: Descriptor,
    stream: CudaArgument,
    has_stat: bool,
    message: ErrorMessage,
    file: SourceFile,
    line: i32,
    _: CudaArgument,
) -> i32 {
    _FortranAPointerAllocate(variable, has_stat, message, file, line, stream)
}

#[unsafe(no_mangle)]
extern "C" fn _FortranAPointerIsAssociatedWith(
    pointer: Descriptor,
    target: Option<Descriptor>,
) -> bool {
    let Some(target) = target else {
        return !pointer.base().is_null();
    };
    let has_same_stride = |index| {
        let (own, other) = (pointer.dimension(index), target.dimension(index));
        own.extent == other.extent && (own.extent == 1 || own.stride == other.stride)
    };
    !pointer.base().is_null()
        && pointer.base() == target.base()
        && pointer.element_bytes() == target.element_bytes()
        && pointer.rank() == target.rank()
        && target.count() != 0
        && (0..pointer.rank()).all(has_same_stride)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn _FortranATrim(
    result: Descriptor,
    string: Descriptor,
    _: SourceFile,
    _line: i32,
) {
    // SAFETY: `string` describes a live string.
    let mut text = unsafe { slice_from_raw(string.base(), string.element_bytes()) };
    while let [start @ .., b' '] = text {
        text = start;
    }
    result.set_element_bytes(text.len());
    result.set_base(crate::state::heap::allocate_on_heap(
        c"_FortranATrim",
        text.len().max(1),
    ));
    assignment::copy_elements(result, string);
}

#[unsafe(no_mangle)]
extern "C" fn _FortranATransfer(
    result: Descriptor,
    source: Descriptor,
    mold: Descriptor,
    _: SourceFile,
    _line: i32,
) {
    transforms::transfer(result, source, mold, None);
}

#[unsafe(no_mangle)]
extern "C" fn _FortranATransferSize(
    result: Descriptor,
    source: Descriptor,
    mold: Descriptor,
    _: SourceFile,
    _line: i32,
    size: i64,
) {
    transforms::transfer(result, source, mold, Some(size));
}

#[unsafe(no_mangle)]
extern "C" fn _FortranASpread(
    result: Descriptor,
    source: Descriptor,
    dimension: u32,
    copies: i64,
    _: SourceFile,
    _line: i32,
) {
    transforms::spread(result, source, dimension as usize - 1, copies);
}

#[unsafe(no_mangle)]
extern "C" fn _FortranAMoveAlloc(
    to: Descriptor,
    from: Descriptor,
    _declared_type: *const u8,
    has_stat: bool,
    message: ErrorMessage,
    _: SourceFile,
    _line: i32,
) -> i32 {
    let result = if to.base().is_null() {
        Ok(())
    } else {
        deallocate(to)
    };
    to.copy_from(from);
    from.set_base(core::ptr::null_mut());
    resolve_stat(result, has_stat, message)
}

/// Scales by the largest element so far, so that no square overflows.
#[inline(always)]
fn compute_norm2<Real: Into<f64>>(array: Descriptor) -> f64 {
    let (mut elements, mut largest, mut squares) = (array.elements(), 0.0, 0.0);
    for _ in 0..array.count() {
        // SAFETY: the compiler chose the entry point for the array's type.
        let size = unsafe { elements.advance().cast::<Real>().read() }
            .into()
            .abs();
        if size > largest {
            let ratio = largest / size;
            (largest, squares) = (size, 1.0 + squares * ratio * ratio);
        } else if size != 0.0 {
            let ratio = size / largest;
            squares += ratio * ratio;
        }
    }
    largest * float::sqrt(squares)
}

#[unsafe(no_mangle)]
extern "C" fn _FortranANorm2_4(
    array: Descriptor,
    _: SourceFile,
    _line: i32,
    _dimension: i32,
) -> f32 {
    compute_norm2::<f32>(array) as f32
}

#[unsafe(no_mangle)]
extern "C" fn _FortranANorm2_8(
    array: Descriptor,
    _: SourceFile,
    _line: i32,
    _dimension: i32,
) -> f64 {
    compute_norm2::<f64>(array)
}
