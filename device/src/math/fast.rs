//! Maths for `f32` in one or two of a GPU's instructions, for a little less accuracy.
//!
//! | function | for | error at most |
//! | --- | --- | --- |
//! | [`sin`], [`cos`] | \|x\| ≤ 10⁶ | (1 + \|x\| / 2) × 2⁻²¹, absolute |
//! | [`exp2`] | -125 ≤ x ≤ 127 | 2⁻²², relative |
//! | [`exp`] | \|x\| ≤ 87 | (2 + \|x\|) × 2⁻²³, relative |
//! | [`log2`], [`log`] | Any normal x > 0 | (1 + \|result\|) × 2⁻²², absolute |
//! | [`recip`] | 2⁻¹²⁵ ≤ \|x\| ≤ 2¹²⁵ | 2⁻²², relative |
//! | [`sqrt`], [`rsqrt`] | Any normal x > 0 | 2⁻²², relative |
//!
//! The conformance suite tries every `f32` on a GPU. On an H100 the worst error is two thirds of its bound, and a loop
//! of [`sin`] is 5.5 times as fast as one of [`math::sin`](super::sin).
//!
//! A subnormal argument counts as zero, and a subnormal result becomes zero. The CPU back end keeps the same
//! bounds, but does not give the same bits.
//!
//! ```
//! use dynpar_device::math::fast;
//!
//! assert!((fast::sin(0.5) - 0.5_f32.sin()).abs() < 1e-6);
//! ```

use core::f32::consts::{LN_2, LOG2_E};

use crate::sys::approximate;

macro_rules! functions {
    ($($(#[$doc:meta])* $name:ident($x:ident) = $body:expr;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name($x: f32) -> f32 {
            $body
        }
    )*};
}
functions! {
    /// The sine of `x` radians.
    sin(x) = approximate::sin(x);
    /// The cosine of `x` radians.
    cos(x) = approximate::cos(x);
    /// 2 to the power of `x`.
    exp2(x) = approximate::exp2(x);
    /// e to the power of `x`.
    exp(x) = approximate::exp2(x * LOG2_E);
    /// The logarithm to base 2.
    log2(x) = approximate::log2(x);
    /// The natural logarithm.
    log(x) = approximate::log2(x) * LN_2;
    /// `1 / x`.
    recip(x) = approximate::recip(x);
    /// The square root.
    sqrt(x) = approximate::sqrt(x);
    /// 1 over the square root.
    rsqrt(x) = approximate::rsqrt(x);
}
