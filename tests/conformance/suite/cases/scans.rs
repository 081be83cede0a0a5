//! Scans and ordered output match a sequential loop, and say when a buffer is too small.

use conformance_kernels::scans::*;
use dynpar::{Error, Result};

use crate::harness::*;

pub const CASES: &[Case] = &[
    case!(scans_of_any_length),
    case!(a_scan_of_tuples),
    case!(a_reduction_sees_only_its_own_totals),
    case!(filter_keeps_the_order),
    case!(flat_map_keeps_the_order),
    case!(a_small_buffer_gives_the_size_needed),
    case!(lengths_that_change_are_refused),
];

/// Around a row, a warp's rows and a whole team's, and several rounds.
fn lens(rig: &Rig) -> Result<[u32; 8]> {
    let round = 12 * rig.size(64, 1024) * rig.info()?.multiprocessors;
    Ok([0, 1, 33, 384, 385, round, round + 1, 3 * round + 77])
}

fn numbers(len: u32) -> Vec<u32> {
    note(format_args!("{len} numbers"));
    (0..len).map(scrambled).collect()
}

fn scans_of_any_length(rig: &Rig) -> Result<()> {
    for (len, start) in lens(rig)?.into_iter().zip([0, 0, 5, 0, 0, 0, 0, 70]) {
        let mut expected = numbers(len);
        let (mut found, mut totals) = (rig.upload(&expected)?, rig.counters(2)?);
        rig.run::<in_place>(single(), (start, &mut found, &mut totals))?;
        let sums = [(); 2].map(|()| {
            let numbers = expected[start as usize..].iter_mut();
            numbers.fold(0_u32, |before, number| before.wrapping_add(std::mem::replace(number, before)))
        });
        assert_each(&found, |at| expected[at as usize]);
        assert_eq!(totals.to_vec()?, sums);
    }
    Ok(())
}

fn a_scan_of_tuples(rig: &Rig) -> Result<()> {
    let numbers = numbers(rig.size(3000, 3_000_000));
    let (mut out, mut expected) = (rig.zeros(numbers.len())?, vec![[0; 2]]);
    rig.run::<sum_and_most>(single(), (&rig.upload(&numbers)?, &mut out))?;
    for &number in &numbers {
        let [sum, most] = expected[expected.len() - 1];
        expected.push([sum + u64::from(number), most.max(number.into())]);
    }
    assert_each(&out, |at| expected[at as usize]);
    Ok(())
}

fn a_reduction_sees_only_its_own_totals(rig: &Rig) -> Result<()> {
    let mut out = rig.counters(1)?;
    rig.run::<common_multiple>(single(), (rig.size(9000, 5_000_000), &mut out))?;
    assert_eq!(out.read(0)?, 12);
    Ok(())
}

fn filter_keeps_the_order(rig: &Rig) -> Result<()> {
    for (len, divisor) in lens(rig)?.into_iter().zip([1, 1, u32::MAX, 2, 1, 3, 1000, 2]) {
        let numbers = numbers(len);
        let expected = Vec::from_iter((0..len).filter(|&at| numbers[at as usize].is_multiple_of(divisor)));
        let (mut out, mut count) = (rig.zeros(expected.len())?, rig.upload(&[u32::MAX])?);
        rig.run::<multiples>(single(), (&rig.upload(&numbers)?, divisor, &mut out, &mut count))?;
        assert_each(&out, |at| expected[at as usize]);
        assert_eq!(count.read(0)? as usize, expected.len());
    }
    Ok(())
}

fn flat_map_keeps_the_order(rig: &Rig) -> Result<()> {
    let mixed =
        |count| Vec::from_iter((0..count).map(|nth| scrambled(nth) % if nth % 50 == 7 { 900 } else { 4 }));
    let long = Vec::from_iter((0..rig.size(300, 20_000)).map(|nth| scrambled(nth) % 7 * 37));
    for lens in [
        vec![],
        vec![0; 40],
        long,
        vec![0, rig.size(9001, 5_000_001), 1],
        mixed(9),
        mixed(rig.size(700, 400_000)),
    ] {
        note(format_args!("{} lengths", lens.len()));
        let mut expected = Vec::new();
        for (own, &len) in (0..).zip(&lens) {
            let start = expected.len() as u32;
            expected.extend((0..len).map(|nth| [own, nth, start]));
        }
        let (mut out, mut count) = (rig.zeros(expected.len() + 1)?, rig.upload(&[u32::MAX])?);
        rig.run::<expand>(single(), (&rig.upload(&lens)?, &mut out, &mut count))?;
        assert_each(&out, |at| expected.get(at as usize).copied().unwrap_or_default());
        assert_eq!(count.read(0)? as usize, expected.len());
    }
    Ok(())
}

fn a_small_buffer_gives_the_size_needed(rig: &Rig) -> Result<()> {
    let mut count = rig.counters(1)?;
    let error =
        rig.run::<multiples>(single(), (&rig.upload(&[6; 900])?, 3, &mut rig.counters(899)?, &mut count));
    assert_says(error.unwrap_err(), &["scans::multiples", "900 elements", "holds 899"]);
    for len in [4, u32::MAX] {
        let mut out = rig.zeros(11)?;
        let error = rig.run::<expand>(single(), (&rig.upload(&[len; 3])?, &mut out, &mut count)).unwrap_err();
        assert!(
            matches!(error, Error::OutputFull { needed, capacity: 11, .. } if needed == 3 * u64::from(len)),
            "{error}"
        );
        assert_each(&out, |_| [0; 3]);
    }
    assert_eq!(count.read(0)?, 0, "a step ran after the one that failed");
    Ok(())
}

fn lengths_that_change_are_refused(rig: &Rig) -> Result<()> {
    for second in [0, 2, u32::MAX] {
        let result = rig.run::<fickle>(single(), (second, &mut rig.counters(500)?, &mut rig.counters(500)?));
        assert_says(kernel_panic(result), &["lengths of this `flat_map` changed"]);
    }
    Ok(())
}
