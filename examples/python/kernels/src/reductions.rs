//! The reductions that dynpar lacks.

use dynpar_device::{Reduction, ReproducibleSum, Sum};
use num_traits::float::FloatCore;

#[derive(Clone, Copy, Default)]
pub struct Product;

/// Unlike dynpar's `Max`, it gives NaN if any value is one, as PyTorch does.
#[derive(Clone, Copy, Default)]
pub struct Greatest;

/// How a reduction combines two numbers.
pub trait Operation: Default {
    /// Whether it tells which is greater.
    const COMPARES: bool = false;

    #[inline(always)]
    fn apply<F: FloatCore>(a: F, b: F) -> F {
        a + b
    }
}

impl Operation for Sum {}

impl Operation for ReproducibleSum {}

impl Operation for Product {
    #[inline(always)]
    fn apply<F: FloatCore>(a: F, b: F) -> F {
        a * b
    }
}

impl Operation for Greatest {
    const COMPARES: bool = true;

    #[inline(always)]
    fn apply<F: FloatCore>(a: F, b: F) -> F {
        if a.is_nan() | b.is_nan() { F::nan() } else { a.max(b) }
    }
}

macro_rules! reductions {
    ($($float:ty),*) => {$(
        impl Reduction<$float> for Product {
            const IDENTITY: $float = 1.0;

            #[inline(always)]
            fn combine(a: $float, b: $float) -> $float {
                Self::apply(a, b)
            }
        }

        impl Reduction<$float> for Greatest {
            const IDENTITY: $float = <$float>::NEG_INFINITY;

            #[inline(always)]
            fn combine(a: $float, b: $float) -> $float {
                Self::apply(a, b)
            }
        }

        impl<const N: usize> Reduction<[$float; N]> for Greatest {
            const IDENTITY: [$float; N] = [<$float>::NEG_INFINITY; N];

            #[inline(always)]
            fn combine(a: [$float; N], b: [$float; N]) -> [$float; N] {
                core::array::from_fn(|at| Self::apply(a[at], b[at]))
            }
        }
    )*};
}
reductions!(f32, f64);
