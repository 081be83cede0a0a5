//! Maths for `f32` and `f64`, which `core` lacks.
//!
//! Every function but those in [`fast`] gives the same bits on a GPU and on the CPU back end. So does plain arithmetic:
//! `a * b + c` is never fused, so call [`fma`] where that is wanted.

pub mod fast;

use crate::sys;

macro_rules! functions {
    ($($(#[$doc:meta])* $name:ident($($arg:ident),*) = $single:path, $double:path;)*) => {
        mod sealed {
            pub trait Sealed: Sized {
                $(fn $name($($arg: Self),*) -> Self;)*
            }
        }

        impl sealed::Sealed for f32 {$(
            #[inline(always)]
            fn $name($($arg: Self),*) -> Self {
                $single($($arg),*)
            }
        )*}

        impl sealed::Sealed for f64 {$(
            #[inline(always)]
            fn $name($($arg: Self),*) -> Self {
                $double($($arg),*)
            }
        )*}

        $(
            $(#[$doc])*
            #[inline(always)]
            pub fn $name<F: Float>($($arg: F),*) -> F {
                F::$name($($arg),*)
            }
        )*
    };
}

/// `f32` or `f64`.
pub trait Float: Copy + sealed::Sealed {}
impl Float for f32 {}
impl Float for f64 {}

functions! {
    /// The square root, correctly rounded.
    sqrt(x) = sys::sqrt_f32, sys::sqrt_f64;
    /// `a * b + c`, rounded once.
    fma(a, b, c) = sys::fma_f32, sys::fma_f64;
    /// e to the power of `x`.
    exp(x) = libm::expf, libm::exp;
    /// The natural logarithm.
    log(x) = libm::logf, libm::log;
    /// The sine of `x` radians.
    sin(x) = libm::sinf, libm::sin;
    /// The cosine of `x` radians.
    cos(x) = libm::cosf, libm::cos;
    /// `x` to the power of `y`.
    pow(x, y) = libm::powf, libm::pow;
    /// The largest whole number that is not above `x`.
    floor(x) = libm::floorf, libm::floor;
    /// The smallest whole number that is not below `x`.
    ceil(x) = libm::ceilf, libm::ceil;
}
