//! Intrinsics that the optimiser evaluates.

/// Whether the optimiser has folded `value` to a constant. The caller must be correct for either
/// result.
#[inline(always)]
pub fn is_constant(value: u8) -> bool {
    core::intrinsics::is_val_statically_known(value)
}

/// Keeps LLVM from unrolling the enclosing loop by a count that it cannot prove to divide the trip
/// count. Inline assembly is convergent, which rules out a remainder loop.
#[inline(always)]
pub fn prevent_unrolling() {
    // SAFETY: the assembly is empty.
    unsafe { core::arch::asm!("", options(nomem, nostack)) }
}

/// Returns `value`. LLVM moves nothing that depends on the result out of the enclosing branch or
/// loop, as inline assembly is convergent.
#[inline(always)]
pub fn prevent_hoisting(value: u32) -> u32 {
    let copy;
    // SAFETY: the assembly only copies a register.
    unsafe {
        core::arch::asm!(
            "mov.b32 {}, {};", lateout(reg32) copy, in(reg32) value, options(pure, nomem, nostack),
        );
    }
    copy
}
