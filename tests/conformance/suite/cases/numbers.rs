//! Atomics, their orderings, and maths.

use std::fmt::Debug;
use std::ops::Add;

use conformance_kernels::numbers::*;
use dynpar::{Grid, HostKernel, Result, Slice, SliceMut};
use dynpar_device::atomic::Scalar;

use crate::harness::*;

pub const CASES: &[Case] = &[
    case!(atomic_arithmetic_of_every_type),
    case!(atomic_bits),
    case!(last_block_sees_all_writes),
    case!(acquire_sees_what_was_released),
    case!(maths_of_f32).unseeded(),
    case!(maths_of_f64).unseeded(),
];

/// `value` makes a `T` of a small number, whose sums are exact in every type.
fn check_arithmetic<T>(rig: &Rig, offset: i64, value: fn(i64) -> T) -> Result<()>
where
    T: Scalar + Add<Output = T> + Debug,
    arithmetic<T>: HostKernel<Args = (Slice<T>, SliceMut<T>)>,
{
    note(std::any::type_name::<T>());
    let numbers: Vec<_> = (0..200).map(|at| i64::from(scrambled(at) % 1000) + offset).collect();
    let values = rig.upload(&Vec::from_iter(numbers.iter().copied().map(value)))?;
    let mut cells = rig.upload(&[0, numbers[0], numbers[0], 0, 0, 0].map(value).repeat(2))?;
    rig.run::<arithmetic<T>>(Grid::new(1, 200), (&values, &mut cells))?;
    let sum = value(numbers.iter().sum());
    let least = value(numbers.iter().copied().fold(i64::MAX, i64::min));
    let greatest = value(numbers.iter().copied().fold(i64::MIN, i64::max));
    for found in cells.to_vec()?.chunks(6) {
        let swapped = found[4] + found[5];
        assert_eq!([found[0], found[1], found[2], found[3], swapped], [sum, least, greatest, sum, sum]);
    }
    Ok(())
}

fn atomic_arithmetic_of_every_type(rig: &Rig) -> Result<()> {
    check_arithmetic(rig, 0, |number| number as u32)?;
    check_arithmetic(rig, 0, |number| (number as u64) << 40)?;
    for offset in [-2000, -500, 1] {
        check_arithmetic(rig, offset, |number| number as i32)?;
        check_arithmetic(rig, offset, |number| number << 40)?;
        check_arithmetic(rig, offset, |number| number as f32 / 4.0)?;
        check_arithmetic(rig, offset, |number| number as f64 / 4.0)?;
    }
    Ok(())
}

fn atomic_bits(rig: &Rig) -> Result<()> {
    let wide = Vec::from_iter(
        (0..21).map(|at| [!(1 << (3 * at)), 2 << (3 * at), i64::from(scrambled(at)) * 99_991]),
    );
    let expected =
        wide.iter().fold([-1, 2, 0], |[and, or, xor], next| [and & next[0], or | next[1], xor ^ next[2]]);
    let mut cells = rig.upload(&[-1_i64, 2, 0])?;
    rig.run::<bitwise<i64>>(Grid::new(3, 7), (&rig.upload(&wide)?, &mut cells))?;
    assert_eq!(cells.to_vec()?, expected);

    let narrow = |words: &[i64; 3]| words.map(|word| word as u32);
    let mut cells = rig.upload(&[u32::MAX, 2, 0])?;
    rig.run::<bitwise<u32>>(
        Grid::new(3, 7),
        (&rig.upload(&Vec::from_iter(wide.iter().map(narrow)))?, &mut cells),
    )?;
    assert_eq!(cells.to_vec()?, narrow(&expected));
    Ok(())
}

fn last_block_sees_all_writes(rig: &Rig) -> Result<()> {
    let blocks = rig.size(20, 1000);
    for with_fences in [false, true].repeat(rig.size(1, 20)) {
        let (mut parts, mut state) = (rig.counters(blocks * 64)?, rig.counters(2)?);
        rig.run::<last_block_sums>(Grid::new(blocks, 64), (with_fences, &mut parts, &mut state))?;
        assert_eq!(state.to_vec()?, [blocks, (0..blocks * 64).sum()]);
    }
    Ok(())
}

fn acquire_sees_what_was_released(rig: &Rig) -> Result<()> {
    let len = rig.size(1 << 13, 1 << 20);
    let (mut values, mut flags, mut counts) = (rig.counters(len)?, rig.counters(len)?, rig.counters(2)?);
    rig.run::<publish>(Grid::for_len(len), (&mut values, &mut flags, &mut counts))?;
    assert!(counts.read(0)? > len, "no thread saw another's flag");
    assert_eq!(counts.read(1)?, 0);
    Ok(())
}

macro_rules! maths_case {
    ($name:ident, $float:ty) => {
        /// The same bits as on the host, which are those of `std` or close to them.
        fn $name(rig: &Rig) -> Result<()> {
            let special =
                [0.0, -0.0, -2.5, 1.0, 1e30, <$float>::MIN_POSITIVE / 8.0, <$float>::INFINITY, <$float>::NAN];
            let unit = |at| (f64::from(scrambled(at)) / f64::from(u32::MAX)) as $float;
            let mut inputs = Vec::from_iter(
                (0..4000).map(|at| [(unit(at) * 30.0 - 10.0).exp(), unit(!at >> 1) * 8.0 - 4.0]),
            );
            inputs.extend(special.iter().flat_map(|&x| special.map(|y| [x, y])));
            let mut out = rig.zeros(inputs.len())?;
            rig.run::<maths<$float>>(Grid::for_len(inputs.len() as u32), (&rig.upload(&inputs)?, &mut out))?;
            for ([x, y], found) in inputs.into_iter().zip(out.to_vec()?) {
                let exact = [x.sqrt(), x.mul_add(y, x), x * y + x, x.floor(), x.ceil()];
                let by_std = [exact, [y.exp(), x.ln(), x.sin(), x.cos(), x.powf(y)]].concat();
                for (nth, on_host) in evaluate([x, y]).into_iter().enumerate() {
                    let same = |other: $float| {
                        found[nth].to_bits() == other.to_bits() || found[nth].is_nan() && other.is_nan()
                    };
                    let close =
                        (found[nth] - by_std[nth]).abs() <= 4.0 * <$float>::EPSILON * by_std[nth].abs();
                    assert!(
                        same(on_host) && (same(by_std[nth]) || nth >= exact.len() && close),
                        "function {nth} of {x:e} and {y:e} is {:e}; the host has {on_host:e}, std {:e}",
                        found[nth],
                        by_std[nth],
                    );
                }
            }
            Ok(())
        }
    };
}
maths_case!(maths_of_f32, f32);
maths_case!(maths_of_f64, f64);
