//! Conversions of `f16`. A GPU has an instruction for each, where those of `half` take a dozen and branch.

use half::f16;

#[inline(always)]
pub fn widen(number: f16) -> f32 {
    #[cfg(not(target_arch = "nvptx64"))]
    return number.to_f32();
    #[cfg(target_arch = "nvptx64")]
    // SAFETY: it uses its operands alone.
    unsafe {
        let wide;
        core::arch::asm!("cvt.f32.f16 {}, {};", out(reg32) wide, in(reg16) number.to_bits(), options(pure, nomem, nostack));
        wide
    }
}

#[inline(always)]
pub fn narrow(number: f32) -> f16 {
    #[cfg(not(target_arch = "nvptx64"))]
    return f16::from_f32(number);
    #[cfg(target_arch = "nvptx64")]
    // SAFETY: it uses its operands alone.
    unsafe {
        let bits;
        core::arch::asm!("cvt.rn.f16.f32 {}, {};", out(reg16) bits, in(reg32) number, options(pure, nomem, nostack));
        f16::from_bits(bits)
    }
}
