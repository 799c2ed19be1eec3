//! The four loop index types, and iteration counts in the corresponding unsigned types.

use num_traits::{AsPrimitive, PrimInt, Unsigned, WrappingAdd, WrappingSub};

/// An unsigned number of iterations. Nothing here can panic.
pub trait Count: PrimInt + Unsigned + From<u32> + Into<u64> + AsPrimitive<u32> {
    /// The low bits of `value`.
    fn truncate(value: u64) -> Self;

    /// `value`, or the largest count if it is larger.
    #[inline(always)]
    fn saturate(value: u64) -> Self {
        Self::truncate(value.min(Self::max_value().into()))
    }

    /// The product, or the largest count if it is larger.
    #[inline(always)]
    fn saturating_scale(self, factor: u32) -> Self {
        self.checked_mul(&factor.into())
            .unwrap_or(Self::max_value())
    }

    /// The quotient, or `self` if `divisor` is zero.
    #[inline(always)]
    fn div_or_self(self, divisor: Self) -> Self {
        self.checked_div(&divisor).unwrap_or(self)
    }

    /// The remainder, or zero if `divisor` is zero.
    #[inline(always)]
    fn rem_or_zero(self, divisor: Self) -> Self {
        self - self.div_or_self(divisor) * divisor.max(Self::one())
    }
}

impl Count for u32 {
    #[inline(always)]
    fn truncate(value: u64) -> Self {
        value as u32
    }
}

impl Count for u64 {
    #[inline(always)]
    fn truncate(value: u64) -> Self {
        value
    }
}

/// The type of a loop's bounds.
pub trait Index: PrimInt + WrappingAdd + WrappingSub {
    /// The unsigned type of the same width.
    type Count: Count;

    /// The same bits, unsigned.
    fn to_bits(self) -> Self::Count;
    /// The index with these bits.
    fn from_bits(bits: Self::Count) -> Self;

    /// The steps from `self` up to `end`.
    #[inline(always)]
    fn distance_to(self, end: Self) -> Self::Count {
        end.wrapping_sub(&self).to_bits()
    }

    /// The index `steps` further on.
    #[inline(always)]
    fn advance(self, steps: Self::Count) -> Self {
        self.wrapping_add(&Self::from_bits(steps))
    }
}

macro_rules! impl_index {
    ($($index:ty: $count:ty),*) => {$(
        impl Index for $index {
            type Count = $count;
            #[inline(always)]
            fn to_bits(self) -> $count {
                self as $count
            }
            #[inline(always)]
            fn from_bits(bits: $count) -> Self {
                bits as Self
            }
        }
    )*};
}
impl_index!(i32: u32, u32: u32, i64: u64, u64: u64);
