//! Parameter types that many entry points share.

/// The source location that is the first parameter of most entry points.
pub type Location = *const warpomp_abi::layout::Ident;
/// The global thread ID that follows it. Wrappers pass a hardware index, so the runtime ignores it.
pub type Gtid = i32;

/// The `count` items at `first`, which may be null if there are none.
#[inline(always)]
pub unsafe fn slice_from_count<'a, T>(first: *const T, count: i32) -> &'a [T] {
    if count <= 0 {
        return &[];
    }
    // SAFETY: the caller guarantees that `first` has `count` elements.
    unsafe { core::slice::from_raw_parts(first, count as usize) }
}
