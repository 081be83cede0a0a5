//! Ways to combine many values into one.

mod combine;
mod reproducible;

use bytemuck::Pod;

use self::combine::Combine;
use crate::atomic::Ordering::Relaxed;
use crate::atomic::{Atomic, Scalar};

/// What `reduce` and the scans take: any [`Reduction`], [`ArgMin`], [`ArgMax`], [`ReproducibleSum`], or a tuple
/// of up to six of these for a tuple of values.
///
/// ```
/// use dynpar_device::prelude::*;
///
/// #[kernel]
/// fn survey(scope: Scope, points: Slice<[f32; 3]>, centre: SliceMut<[f32; 3]>, lowest: SliceMut<u32>) {
///     let both = move |at| (points.get(at), (points.get(at)[2], at));
///     scope.reduce(0..points.len(), both, (Sum, ArgMin), move |(sum, (_, at))| {
///         centre.set(0, sum.map(|sum| sum / points.len() as f32));
///         lowest.set(0, at);
///     });
/// }
///
/// let gpu = dynpar::Device::cpu();
/// let points = gpu.upload(&[[0.0, 0.0, 3.0], [2.0, 4.0, 1.0]])?;
/// let (mut centre, mut lowest) = (gpu.zeros(1)?, gpu.zeros(1)?);
/// let module = gpu.load(&dynpar::Image::cpu_only())?;
/// module.launch::<survey>(Grid::new(1, 1), (&points, &mut centre, &mut lowest))?.wait()?;
/// assert_eq!((centre.read(0)?, lowest.read(0)?), ([1.0, 2.0, 2.0], 1));
/// # Ok::<(), dynpar::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot combine values of type `{T}`",
    note = "implement `Reduction<{T}>`, for which the type must be `Pod`, or give a tuple of reductions for a tuple"
)]
pub trait Reducer<T>: Combine<T> {}

impl<T, R: Combine<T>> Reducer<T> for R {}

/// An associative and commutative way to combine plain values. The order in which it is applied is not
/// fixed, so a float [`Sum`] may differ in its last bits from run to run.
///
/// ```
/// use dynpar_device::{Reduction, Sum};
///
/// #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
/// #[repr(C)]
/// struct Moments {
///     count: f32,
///     sum: f32,
/// }
///
/// impl Reduction<Moments> for Sum {
///     const IDENTITY: Moments = Moments { count: 0.0, sum: 0.0 };
///
///     fn combine(a: Moments, b: Moments) -> Moments {
///         Moments { count: a.count + b.count, sum: a.sum + b.sum }
///     }
/// }
/// ```
pub trait Reduction<T: Pod>: Copy + Send + 'static {
    /// What combines with any `x` to give `x`: the result for no values.
    const IDENTITY: T;

    /// Two values as one.
    fn combine(a: T, b: T) -> T;

    /// Combines `value` into `total`, which other threads are combining into as well. It is for your own
    /// kernels: `reduce` does not call it.
    #[inline(always)]
    #[track_caller]
    fn accumulate(total: Atomic<T>, value: T)
    where
        T: Scalar,
    {
        let mut seen = total.load(Relaxed);
        while let Err(found) = total.compare_exchange(seen, Self::combine(seen, value), Relaxed) {
            seen = found;
        }
    }
}

/// Adds numbers, or arrays of them element by element. Integers wrap.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sum;

/// Keeps the least. It passes over NaNs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Min;

/// Keeps the greatest. It passes over NaNs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Max;

/// Of pairs `(value, index)`, keeps the one with the least value, and of equals the least index. It passes
/// over NaNs. With no pairs, the index is `u32::MAX`.
#[derive(Clone, Copy, Debug, Default)]
pub struct ArgMin;

/// Like [`ArgMin`], for the greatest value.
#[derive(Clone, Copy, Debug, Default)]
pub struct ArgMax;

/// Adds `f32`s or `f64`s, with a result whose bits depend on the terms alone: not on their order, the
/// grid, the limits or the back end.
///
/// Each term is first rounded to at least 31 bits below the last bit of the largest, and the rest is exact up
/// to the final rounding. So it is also more accurate than [`Sum`], and takes more registers.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReproducibleSum;

macro_rules! reduction {
    ($name:ident for $ty:ty, $identity:expr, $combine:expr, $atomic:ident) => {
        impl Reduction<$ty> for $name {
            const IDENTITY: $ty = $identity;

            #[inline(always)]
            fn combine(a: $ty, b: $ty) -> $ty {
                $combine(a, b)
            }

            #[inline(always)]
            fn accumulate(total: Atomic<$ty>, value: $ty) {
                total.$atomic(value, Relaxed);
            }
        }

        impl<const N: usize> Reduction<[$ty; N]> for $name {
            const IDENTITY: [$ty; N] = [$identity; N];

            #[inline(always)]
            fn combine(a: [$ty; N], b: [$ty; N]) -> [$ty; N] {
                core::array::from_fn(|at| $combine(a[at], b[at]))
            }
        }
    };
}

macro_rules! reductions {
    ($($ty:ty: $add:path, $least:ident, $greatest:ident;)*) => {$(
        reduction!(Sum for $ty, 0 as $ty, $add, fetch_add);
        reduction!(Min for $ty, <$ty>::$greatest, <$ty>::min, fetch_min);
        reduction!(Max for $ty, <$ty>::$least, <$ty>::max, fetch_max);
    )*};
}
reductions! {
    u32: u32::wrapping_add, MIN, MAX;
    i32: i32::wrapping_add, MIN, MAX;
    u64: u64::wrapping_add, MIN, MAX;
    i64: i64::wrapping_add, MIN, MAX;
    f32: core::ops::Add::add, NEG_INFINITY, INFINITY;
    f64: core::ops::Add::add, NEG_INFINITY, INFINITY;
}
