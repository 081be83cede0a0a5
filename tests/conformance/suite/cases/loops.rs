//! `for_each` and `reduce` run each index exactly once, wherever they run it.

use std::ops::Range;

use conformance_kernels::callers::Callers;
use conformance_kernels::loops::*;
use dynpar::{Grid, Report, Result};

use crate::harness::*;

pub const CASES: &[Case] = &[
    case!(empty_and_backward_ranges),
    case!(short_ranges_stay_on_the_warp),
    case!(long_ranges_share_one_child_grid).needs_scheduler(),
    case!(divergent_looping_and_partial_warps),
    case!(ranges_that_end_at_the_largest_index),
    case!(many_queued_ranges).needs_scheduler(),
    case!(with_no_drain).needs_scheduler(),
    case!(no_room_in_the_range_queue).needs_scheduler(),
    case!(no_slot_for_the_child_grid).needs_scheduler(),
    case!(one_range_of_a_billion).unseeded(),
    case!(one_inside_another),
    case!(many_call_sites_all_get_a_grid).needs_scheduler(),
    case!(tail_launch_before_or_after),
    case!(chain_of_grids_reuses_the_range_queue).needs_scheduler().unseeded(),
];

/// On both sides of each size at which the work is shared out differently.
const LENGTHS: [u32; 20] =
    [0, 1, 2, 3, 7, 8, 9, 31, 32, 33, 63, 64, 65, 127, 128, 200, 1023, 1024, 1025, 3001];

pub fn mixed(call: u32) -> Range<u32> {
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
    let (rig, blocks) =
        (rig.with(|limits| limits.warp_range(0).range_queue_bytes(64 << 20)), rig.size(5, 300));
    let report =
        check(&rig, Grid::new(blocks, 256), Callers::Converged, |call| 0..33 + scrambled(call) % 70)?;
    assert_eq!((report.child_grids(), report.queued_ranges()), (2, 2 * 256 * u64::from(blocks)));
    Ok(())
}

fn with_no_drain(rig: &Rig) -> Result<()> {
    for rig in rig.budgets().map(|rig| rig.with(|limits| limits.warp_range(128).without_drain())) {
        for callers in [Callers::Converged, Callers::PartlyGone] {
            let report = check(&rig, Grid::new(2, 64), callers, |call| 0..mixed(call).end * 2)?;
            assert!(report.child_grids() > 0, "{report}");
        }
    }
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

fn many_call_sites_all_get_a_grid(rig: &Rig) -> Result<()> {
    let mut hits = rig.counters(SITES * 1500)?;
    let report =
        rig.with(|limits| limits.warp_range(64)).run::<many_sites>(Grid::new(1, 32), (&mut hits,))?;
    assert_each(&hits, |_| 1);
    assert_eq!((report.queued_ranges(), report.inline_indices()), (SITES.into(), 0));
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
