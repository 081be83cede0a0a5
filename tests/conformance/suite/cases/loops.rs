//! `for_each` and `reduce` run each index exactly once, wherever they run it.

use std::fmt::Debug;
use std::ops::Range;

use conformance_kernels::callers::Callers;
use conformance_kernels::loops::*;
use dynpar::{Buffer, Grid, HostKernel, Report, Result, Slice, SliceMut};
use dynpar_device::atomic::Scalar;

use crate::harness::*;

pub const CASES: &[Case] = &[
    case!(empty_and_backward_ranges),
    case!(short_ranges_stay_on_the_warp),
    case!(long_ranges_share_one_child_grid),
    case!(divergent_looping_and_partial_warps),
    case!(ranges_that_end_at_the_largest_index),
    case!(many_queued_ranges),
    case!(no_room_in_the_range_queue),
    case!(no_slot_for_the_child_grid),
    case!(one_range_of_a_billion).unseeded(),
    case!(one_inside_another),
    case!(more_sites_than_a_grid_can_queue),
    case!(tail_launch_before_or_after),
    case!(chain_of_grids_reuses_the_range_queue).unseeded(),
    case!(every_reduction_and_type).unseeded(),
    case!(reduction_of_the_users_own),
    case!(least_and_greatest_pass_over_nans),
];

/// On both sides of each size at which the work is shared out differently.
const LENGTHS: [u32; 20] =
    [0, 1, 2, 3, 7, 8, 9, 31, 32, 33, 63, 64, 65, 127, 128, 200, 1023, 1024, 1025, 3001];

fn mixed(call: u32) -> Range<u32> {
    let start = scrambled(call) % 1000;
    start..start + LENGTHS[scrambled(!call >> 1) as usize % LENGTHS.len()]
}

fn check(rig: &Rig, grid: Grid, callers: Callers, range: impl Fn(u32) -> Range<u32>) -> Result<Report> {
    note(format_args!("{callers:?}, {grid:?}"));
    let calls = (grid.blocks.volume() * grid.threads.volume()) as u32 * Callers::MOST_CALLS;
    let (mut spans, mut indices) = (Vec::new(), 0);
    for call in 0..calls {
        let Range { start, end } = range(call);
        spans.push(Span { start, end, first_hit: indices });
        indices += if callers.makes(call) { end.saturating_sub(start) } else { 0 };
    }
    let (spans, mut hits, mut sums) =
        (rig.upload(&spans)?, rig.counters(indices)?, rig.zeros(2 * calls as usize)?);
    let report = rig.run::<spread>(grid, (callers, &spans, &mut hits, &mut sums))?;
    assert_each(&hits, |_| 1);
    assert_each(&sums, |at| match at / 2 {
        call if !callers.makes(call) => 0,
        _ if at % 2 == 0 => 1,
        call => range(call).map(|index| u64::from(index ^ call)).sum(),
    });
    Ok(report)
}

fn empty_and_backward_ranges(rig: &Rig) -> Result<()> {
    for &callers in Callers::ALL {
        let report = check(rig, Grid::new(2, 40), callers, |call| {
            [0, 7, u32::MAX][call as usize / 3 % 3]..call % 2 * 7 / 8
        })?;
        assert_eq!((report.child_grids(), report.inline_indices()), (0, 0));
    }
    Ok(())
}

fn short_ranges_stay_on_the_warp(rig: &Rig) -> Result<()> {
    for longest in [1, 4, 12, 32] {
        let range = |call| call..call + scrambled(call) % (longest + 1);
        let report = check(rig, Grid::new(3, 64), Callers::Converged, range)?;
        let indices: usize = (0..192).map(|thread| range(thread * Callers::MOST_CALLS).len()).sum();
        assert_eq!((report.child_grids(), report.inline_indices()), (0, 2 * indices as u64));
    }
    Ok(())
}

fn long_ranges_share_one_child_grid(rig: &Rig) -> Result<()> {
    let report = check(rig, Grid::new(2, 32), Callers::Converged, |call| call..2 * call + 1025)?;
    assert_eq!((report.child_grids(), report.queued_ranges(), report.inline_indices()), (2, 128, 0));
    Ok(())
}

fn divergent_looping_and_partial_warps(rig: &Rig) -> Result<()> {
    for &callers in Callers::ALL {
        for grid in [single(), Grid::new(2, 64), Grid::new(2, 45), Grid::new((1, 2), (5, 4, 2))] {
            check(rig, grid, callers, mixed)?;
        }
    }
    Ok(())
}

fn ranges_that_end_at_the_largest_index(rig: &Rig) -> Result<()> {
    for callers in [Callers::Converged, Callers::PartlyGone] {
        check(rig, Grid::new(2, 64), callers, |call| u32::MAX - mixed(call).len() as u32..u32::MAX)?;
    }
    Ok(())
}

fn many_queued_ranges(rig: &Rig) -> Result<()> {
    let (rig, blocks) = (rig.with(|limits| limits.warp_range(0)), rig.size(5, 300));
    let report = check(&rig, Grid::new(blocks, 256), Callers::Converged, |call| 0..1 + scrambled(call) % 70)?;
    assert_eq!((report.child_grids(), report.queued_ranges()), (2, 2 * 256 * u64::from(blocks)));
    Ok(())
}

fn no_room_in_the_range_queue(rig: &Rig) -> Result<()> {
    for bytes in [0, 100, 5000, 20_000] {
        let rig = rig.with(|limits| limits.range_queue_bytes(bytes).warp_range(16));
        let report = check(&rig, Grid::new(3, 100), Callers::Converged, |call| 0..40 + call % 100)?;
        assert!(report.inline_indices() > 0 && (report.queued_ranges() > 0) == (bytes > 100), "{report}");
    }
    Ok(())
}

fn no_slot_for_the_child_grid(rig: &Rig) -> Result<()> {
    let report =
        check(&rig.with(|limits| limits.budget(2)), Grid::new(1, 40), Callers::Converged, |_| 0..1100)?;
    assert_eq!((report.child_grids(), report.inline_indices()), (1, 40 * 1100));
    Ok(())
}

fn one_range_of_a_billion(rig: &Rig) -> Result<()> {
    for &len in rig.size::<&[u32]>(&[5_000_003], &[1_000_000_000, u32::MAX]) {
        let mut sums = rig.zeros::<u64>(2)?;
        rig.run::<one_long>(Grid::new(1, 32), (len, &mut sums))?;
        let below = |end: u64| end * (end - 1) / 2;
        assert_eq!(sums.to_vec()?, [below(len.into()), 1021 * below(len.div_ceil(1021).into())]);
    }
    Ok(())
}

fn one_inside_another(rig: &Rig) -> Result<()> {
    let lens = [0, 5, 90, 33, 1];
    for rig in rig.budgets().map(|rig| rig.with(|limits| limits.warp_range(64))) {
        for (rows, columns) in [(3, 4), (70, 2), (2, 100), (66, 67)] {
            note(format_args!("{rows} rows of {columns}"));
            let mut cells = rig.zeros::<u64>((rows * columns) as usize)?;
            rig.run::<nested>(Grid::new(1, 32), (rows, columns, &rig.upload(&lens)?, &mut cells))?;
            assert_each(&cells, |at| 1 + (0..u64::from(lens[(at % columns) as usize % 5])).sum::<u64>());
        }
    }
    Ok(())
}

fn more_sites_than_a_grid_can_queue(rig: &Rig) -> Result<()> {
    let mut hits = rig.counters(SITES * 1500)?;
    let report = rig.run::<many_sites>(Grid::new(1, 32), (&mut hits,))?;
    assert_each(&hits, |_| 1);
    assert_eq!(report.queued_ranges() * 1500 + report.inline_indices(), hits.len() as u64);
    assert!(report.inline_indices() > 0, "{report}");
    Ok(())
}

fn tail_launch_before_or_after(rig: &Rig) -> Result<()> {
    for rig in rig.budgets().map(|rig| rig.with(|limits| limits.warp_range(32))) {
        for tail_first in [false, true] {
            let mut data = rig.counters(64 * 50)?;
            rig.run::<in_rounds>(Grid::new(2, 32), (tail_first, 0, 3, &mut data))?;
            assert_each(&data, |_| 3);
        }
    }
    Ok(())
}

fn chain_of_grids_reuses_the_range_queue(rig: &Rig) -> Result<()> {
    let (rig, rounds) =
        (rig.with(|limits| limits.warp_range(32).range_queue_bytes(40_000)), rig.size(20, 2000));
    let mut data = rig.counters(64 * 50)?;
    let report = rig.run::<in_rounds>(Grid::new(2, 32), (false, 0, rounds, &mut data))?;
    assert_each(&data, |_| rounds);
    assert_eq!(report.queued_ranges(), 64 * u64::from(rounds));
    Ok(())
}

/// A whole warp and part of one, with one range that is split among many warps.
const REDUCERS: u32 = 45;

fn reducer_range(thread: u32) -> Range<u32> {
    if thread == 3 { 0..20_000 } else { mixed(thread) }
}

fn reducer_ranges(rig: &Rig) -> Result<Buffer<[u32; 2]>> {
    rig.upload(&Vec::from_iter((0..REDUCERS).map(reducer_range).map(|range| [range.start, range.end])))
}

/// `value` makes a `T` of a small number, whose sums are exact in every type.
fn check_three_ways<T>(rig: &Rig, offset: i64, value: fn(i64) -> T, [least, greatest]: [T; 2]) -> Result<()>
where
    T: Scalar + Debug,
    three_ways<T>: HostKernel<Args = (Slice<[u32; 2]>, Slice<T>, SliceMut<T>)>,
    dynpar_device::Sum: dynpar_device::Reduction<T>,
    dynpar_device::Min: dynpar_device::Reduction<T>,
    dynpar_device::Max: dynpar_device::Reduction<T>,
{
    note(std::any::type_name::<T>());
    let number = |at| i64::from(scrambled(at) % 700) + offset;
    let values = rig.upload(&Vec::from_iter((0..20_000).map(number).map(value)))?;
    let mut out = rig.zeros::<T>(3 * REDUCERS as usize)?;
    rig.run::<three_ways<T>>(Grid::new(1, REDUCERS), (&reducer_ranges(rig)?, &values, &mut out))?;
    assert_each(&out, |at| {
        let numbers = reducer_range(at / 3).map(number);
        match at % 3 {
            0 => value(numbers.sum()),
            1 => numbers.min().map_or(greatest, value),
            _ => numbers.max().map_or(least, value),
        }
    });
    Ok(())
}

fn every_reduction_and_type(rig: &Rig) -> Result<()> {
    check_three_ways(rig, 3 << 30, |number| number as u32, [0, u32::MAX])?;
    check_three_ways(rig, 1, |number| (number as u64) << 54, [0, u64::MAX])?;
    check_three_ways(rig, -350, |number| number as i32, [i32::MIN, i32::MAX])?;
    check_three_ways(rig, -350, |number| number << 33, [i64::MIN, i64::MAX])?;
    for offset in [-710, -350] {
        check_three_ways(rig, offset, |number| number as f32, [f32::NEG_INFINITY, f32::INFINITY])?;
        check_three_ways(
            rig,
            offset + 360,
            |number| number as f64 / 8.0,
            [f64::NEG_INFINITY, f64::INFINITY],
        )?;
    }
    Ok(())
}

fn reduction_of_the_users_own(rig: &Rig) -> Result<()> {
    let (values, mut out) =
        (rig.upload(&Vec::from_iter((0..19_001).map(scrambled)))?, rig.counters(REDUCERS)?);
    rig.run::<own_reduction>(Grid::new(1, REDUCERS), (&reducer_ranges(rig)?, &values, &mut out))?;
    let value = |at| if at < 19_001 { scrambled(at) } else { 1 };
    assert_each(&out, |thread| reducer_range(thread).fold(0, |bits, at| bits ^ value(at)));
    Ok(())
}

fn least_and_greatest_pass_over_nans(rig: &Rig) -> Result<()> {
    let value = |at: u32| {
        if at % 2 == 1 || at > 9000 { [f32::NAN, -f32::NAN][at as usize / 2 % 2] } else { at as f32 - 99.0 }
    };
    let values = rig.upload(&Vec::from_iter((0..20_000).map(value)))?;
    let mut out = rig.zeros::<f32>(3 * REDUCERS as usize)?;
    rig.run::<three_ways<f32>>(Grid::new(1, REDUCERS), (&reducer_ranges(rig)?, &values, &mut out))?;
    for (thread, found) in (0..).zip(out.to_vec()?.chunks(3)) {
        let fold =
            |start, combine: fn(f32, f32) -> f32| reducer_range(thread).map(value).fold(start, combine);
        assert_eq!(
            found[1..],
            [fold(f32::INFINITY, f32::min), fold(f32::NEG_INFINITY, f32::max)],
            "{thread}"
        );
    }
    Ok(())
}
