//! The special function unit's instructions. Each takes a subnormal number for zero, and gives zero for one.

use core::arch::asm;

macro_rules! instructions {
    ($($name:ident = $opcode:literal;)*) => {$(
        #[inline(always)]
        pub fn $name(x: f32) -> f32 {
            let result;
            // SAFETY: arithmetic on registers.
            unsafe {
                asm!(concat!($opcode, ".approx.ftz.f32 {}, {};"), out(reg32) result, in(reg32) x.to_bits(), options(pure, nomem, nostack));
            }
            f32::from_bits(result)
        }
    )*};
}
instructions! {
    sin = "sin";
    cos = "cos";
    exp2 = "ex2";
    log2 = "lg2";
    recip = "rcp";
    sqrt = "sqrt";
    rsqrt = "rsqrt";
}
