//! A float sum that does not depend on the order of its terms.
//!
//! The exponents of a float type are cut at fixed places into bins of 32 bits. A term is split into a signed
//! digit for each bin, and each bin adds up its digits in an integer, with no carry to the next. A total keeps
//! only the highest few bins that any term has reached. Integer sums and a maximum are exact in any order, so
//! the result is too.

use bytemuck::{Pod, Zeroable};

use super::ReproducibleSum;
use super::combine::Combine;
use crate::sys;

#[repr(C, packed(4))]
#[derive(Clone, Copy)]
pub struct Bins<const N: usize> {
    /// From the highest bin down. Each holds 2³² digits.
    sums: [i64; N],
    /// The number of the highest, from 1, above a bit for each sign of infinity that has been met. A NaN sets
    /// both. It is 0 while all terms are.
    top: u32,
}

// SAFETY: integers, packed.
unsafe impl<const N: usize> Zeroable for Bins<N> {}
// SAFETY: the same.
unsafe impl<const N: usize> Pod for Bins<N> {}

const POSITIVE_INFINITY: u32 = 1;
const NEGATIVE_INFINITY: u32 = 2;
const INFINITIES: u32 = POSITIVE_INFINITY | NEGATIVE_INFINITY;
const BIN: u32 = 4;
/// How far below the least subnormal the first bin begins. That puts 1 in the middle of a bin, so terms from
/// 2⁻¹⁶ to 2¹⁶ share their highest, and merge by plain additions.
const MARGIN: u32 = 18;

impl<const N: usize> Bins<N> {
    const ZERO: Self = Self { sums: [0; N], top: 0 };

    /// The float with these `bits`, of which `fraction_bits` are its fraction and `exponent_bits` its exponent.
    #[inline(always)]
    fn of(bits: u64, fraction_bits: u32, exponent_bits: u32) -> Self {
        let is_negative = bits >> (fraction_bits + exponent_bits) != 0;
        let exponent = (bits >> fraction_bits) as u32 & ((1 << exponent_bits) - 1);
        let fraction = bits & ((1 << fraction_bits) - 1);
        // The float is `digits` times 2 to the `place`, in units of the first bin.
        let (digits, place) =
            ((fraction | u64::from(exponent > 0) << fraction_bits) as i64, exponent.max(1) - 1 + MARGIN);
        let digits = if is_negative { -digits } else { digits };
        // Digits of either sign make dropping the lower ones a rounding to nearest.
        let split = |number: i64| (i64::from(number as i32), (number - i64::from(number as i32)) >> 32);
        let (low, high) = if fraction_bits < 32 { (digits, 0) } else { split(digits) };
        let (lowest, carry) = split(low << (place % 32));
        let (middle, highest) = split((high << (place % 32)) + carry);
        let mut sums = [0; N];
        if fraction_bits < 32 {
            (sums[0], sums[1]) = (carry, lowest);
        } else {
            (sums[0], sums[1], sums[2]) = (highest, middle, lowest);
        }
        let top = match (exponent == (1 << exponent_bits) - 1, fraction) {
            (false, _) if digits == 0 => 0,
            (false, _) => (place / 32 + 1) * BIN,
            (true, 0) => POSITIVE_INFINITY << u32::from(is_negative),
            (true, _) => INFINITIES,
        };
        Self { sums, top }
    }

    #[inline(always)]
    fn merge(mut a: Self, mut b: Self) -> Self {
        // A loop is the least code. A kernel has dozens of merges, and they can outgrow the instruction cache.
        while (a.top ^ b.top >= BIN) & (a.top.min(b.top) >= BIN) {
            sys::keep_rolled();
            if a.top < b.top { a.raise() } else { b.raise() }
        }
        let (ours, theirs) = (a.sums, b.sums);
        Self { sums: core::array::from_fn(|bin| ours[bin].wrapping_add(theirs[bin])), top: a.top | b.top }
    }

    /// Gives up the lowest bin for one above the highest.
    #[inline(always)]
    fn raise(&mut self) {
        let sums = self.sums;
        self.sums = core::array::from_fn(|bin| if bin > 0 { sums[bin - 1] } else { 0 });
        self.top += BIN;
    }

    /// `least_exponent` is that of the least subnormal. A term's own lowest bin is the last but one.
    #[inline(always)]
    fn value(self, least_exponent: i32) -> f64 {
        match self.top & INFINITIES {
            0 => {}
            POSITIVE_INFINITY => return f64::INFINITY,
            NEGATIVE_INFINITY => return f64::NEG_INFINITY,
            _ => return f64::NAN,
        }
        // With the carries made, the digits of a small sum of large terms do not cancel after being rounded.
        let mut sums = self.sums;
        for bin in (1..N).rev() {
            let digit = i64::from(sums[bin] as i32);
            sums[bin - 1] = sums[bin - 1].wrapping_add(sums[bin].wrapping_sub(digit) >> 32);
            sums[bin] = digit;
        }
        let units = sums.iter().fold(0.0, |higher, &sum| higher * 4_294_967_296.0 + sum as f64);
        let exponent = least_exponent - MARGIN as i32 + 32 * ((self.top / BIN) as i32 - 2);
        let power = |exponent: i32| f64::from_bits(((1023 + exponent) as u64) << 52);
        units * power(exponent / 2) * power(exponent - exponent / 2)
    }
}

macro_rules! floats {
    ($($ty:ident: $bins:literal bins, $exponent_bits:literal exponent bits;)*) => {$(
        impl Combine<$ty> for ReproducibleSum {
            type Total = Bins<$bins>;

            const NOTHING: Self::Total = Bins::ZERO;

            #[inline(always)]
            fn start(value: $ty) -> Self::Total {
                Bins::of(value.to_bits().into(), $ty::MANTISSA_DIGITS - 1, $exponent_bits)
            }

            #[inline(always)]
            fn merge(a: Self::Total, b: Self::Total) -> Self::Total {
                Bins::merge(a, b)
            }

            #[inline(always)]
            fn result(total: Self::Total) -> $ty {
                total.value($ty::MIN_EXP - $ty::MANTISSA_DIGITS as i32) as $ty
            }
        }
    )*};
}
floats! {
    f32: 3 bins, 8 exponent bits;
    f64: 4 bins, 11 exponent bits;
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sum<T: Copy>(terms: &[T]) -> T
    where
        ReproducibleSum: Combine<T>,
    {
        ReproducibleSum::result(
            terms
                .iter()
                .map(|&term| ReproducibleSum::start(term))
                .fold(ReproducibleSum::NOTHING, ReproducibleSum::merge),
        )
    }

    /// Finite floats of every size.
    fn floats(seed: u64) -> impl Iterator<Item = u64> {
        let mut random = fastrand::Rng::with_seed(seed);
        core::iter::repeat_with(move || random.u64(..))
    }

    #[test]
    fn one_term_comes_back_whole() {
        for bits in floats(1).take(100_000).chain([0, 1, f64::MAX.to_bits(), f32::MAX.to_bits().into()]) {
            let (double, single) = (f64::from_bits(bits), f32::from_bits(bits as u32));
            assert!(sum(&[double]) == double || double.is_nan(), "{double:e}");
            assert!(sum(&[single]) == single || single.is_nan(), "{single:e}");
        }
    }

    #[test]
    fn order_and_grouping_change_nothing_and_the_sum_is_close() {
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let spread = random.i32(1..100);
            let mut terms: Vec<f32> =
                (0..200).map(|_| (random.f32() - 0.3) * 2_f32.powi(random.i32(-spread..spread))).collect();
            let (first, exact) = (sum(&terms), terms.iter().map(|&term| f64::from(term)).sum::<f64>());
            assert!((f64::from(first) - exact).abs() <= exact.abs() * 1e-7, "{first} for {exact}");
            let mut doubles: Vec<_> = terms.iter().map(|&term| f64::from(term) / 3.0).collect();
            let double = sum(&doubles);
            assert!((double - exact / 3.0).abs() <= exact.abs() * 1e-12, "{double} for {exact}");
            random.shuffle(&mut terms);
            random.shuffle(&mut doubles);
            let total = |part: &[f32]| {
                part.iter().map(|&term| ReproducibleSum::start(term)).reduce(Bins::merge).unwrap()
            };
            let grouped: f32 =
                ReproducibleSum::result(terms.chunks(7).map(total).rev().reduce(Bins::merge).unwrap());
            assert_eq!((grouped.to_bits(), sum(&doubles).to_bits()), (first.to_bits(), double.to_bits()));
        }
    }

    #[test]
    fn cancellation_infinities_and_nans() {
        assert_eq!(sum(&[1e9_f32, 1.0, -1e9]), 1.0);
        assert_eq!(sum(&[f32::MAX, f32::MAX, -f32::MAX]), f32::MAX);
        assert_eq!(sum(&[f64::MAX, f64::MAX]), f64::INFINITY);
        assert_eq!(sum(&[1e30, f32::NEG_INFINITY]), f32::NEG_INFINITY);
        assert!(sum(&[f32::INFINITY, f32::NEG_INFINITY]).is_nan() && sum(&[1.0, f64::NAN]).is_nan());
        assert_eq!(sum::<f32>(&[]).to_bits(), 0);
    }
}
