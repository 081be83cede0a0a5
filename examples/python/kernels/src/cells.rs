//! What a lane loads at once: one number of a row, or 16 bytes of them. Numbers of 16 bits are combined as `f32`.

use bytemuck::{Pod, Zeroable};
pub use half::{bf16, f16};
use num_traits::float::FloatCore;

use crate::halves;
use num_traits::FromPrimitive;

pub trait Cell: Pod + Send {
    /// What its numbers are combined as.
    type Float: FloatCore + FromPrimitive;
    /// One of those for each number.
    type Floats: Pod + Send;

    /// Its numbers, after `change`.
    fn read(self, change: impl Fn(Self::Float) -> Self::Float) -> Self::Floats;

    /// The cell with these numbers, after `change`.
    fn write(floats: Self::Floats, change: impl Fn(Self::Float) -> Self::Float) -> Self;

    /// With all bits set, a number of any of these types is a NaN.
    #[inline(always)]
    fn nan() -> Self {
        bytemuck::pod_read_unaligned(&[u8::MAX; 16][..size_of::<Self>()])
    }
}

macro_rules! cells {
    ($($number:ty as $float:ty, $widen:expr, $narrow:expr; $len:literal in $wide:ident;)*) => {$(
        impl Cell for $number {
            type Float = $float;
            type Floats = $float;

            #[inline(always)]
            fn read(self, change: impl Fn($float) -> $float) -> $float {
                change($widen(self))
            }

            #[inline(always)]
            fn write(float: $float, change: impl Fn($float) -> $float) -> Self {
                $narrow(change(float))
            }
        }

        #[derive(Clone, Copy, Pod, Zeroable)]
        #[repr(C, align(16))]
        pub struct $wide([$number; $len]);

        impl Cell for $wide {
            type Float = $float;
            type Floats = [$float; $len];

            #[inline(always)]
            fn read(self, change: impl Fn($float) -> $float) -> Self::Floats {
                core::array::from_fn(|at| self.0[at].read(&change))
            }

            #[inline(always)]
            fn write(floats: Self::Floats, change: impl Fn($float) -> $float) -> Self {
                Self(core::array::from_fn(|at| Cell::write(floats[at], &change)))
            }
        }
    )*};
}
cells! {
    f64 as f64, f64::from, f64::from; 2 in F64x2;
    f32 as f32, f32::from, f32::from; 4 in F32x4;
    f16 as f32, halves::widen, halves::narrow; 8 in F16x8;
    bf16 as f32, |number: bf16| f32::from_bits(u32::from(number.to_bits()) << 16), bf16::from_f32_const; 8 in Bf16x8;
}
