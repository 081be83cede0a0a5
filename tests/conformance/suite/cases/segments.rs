//! Every cell of a table of segments gets all its rows, wherever they run.

use conformance_kernels::segments::*;
use dynpar::{Grid, Report, Result};

use crate::harness::*;

pub const CASES: &[Case] = &[
    case!(every_width_and_length).unseeded(),
    case!(cells_of_like_length_get_each_row_once).needs_scheduler().unseeded(),
    case!(long_strips_are_shared_and_equal_ones_stay).needs_scheduler(),
    case!(short_of_room_the_results_are_the_same).needs_scheduler().unseeded(),
    case!(each_element_is_visited_before_the_tail),
    case!(a_wrong_grid_or_a_missing_caller_is_an_error).unseeded(),
    case!(a_call_from_a_body_or_a_task_is_an_error).unseeded(),
    case!(a_panic_ends_the_loop),
];

/// Segments that are empty, backwards, short and middling, and at the top of the range of rows. One is `longest`.
fn ragged(count: u32, longest: u32) -> Vec<[u32; 2]> {
    let len = |nth: u32| if nth == 5 { longest } else { scrambled(nth) % [3, 12, 40, 300][nth as usize % 4] };
    let start = |nth: u32| if nth.is_multiple_of(5) { u32::MAX - len(nth) } else { scrambled(nth) % 1000 };
    (0..count).map(|nth| if nth == 3 { [9, 2] } else { [start(nth), start(nth) + len(nth)] }).collect()
}

fn check_totals(rig: &Rig, ranges: &[[u32; 2]], widths: &[u32]) -> Result<Report> {
    note(format_args!("{} segments of {widths:?} columns", ranges.len()));
    let cell = |(segment, &[start, end]): (u32, &[u32; 2]), column| {
        let values = (start..end).map(|row| element(segment, row, column));
        let (sum, greatest) = (values.clone().fold(0, u32::wrapping_add), values.max().unwrap_or(0));
        Totals { sum, rows: end.saturating_sub(start), greatest, calls: 1 }
    };
    let table =
        |&width| (0..).zip(ranges).flat_map(move |range| (0..width).map(move |column| cell(range, column)));
    let expected = Vec::from_iter(widths.iter().flat_map(table));

    let grid = Grid::for_segments(ranges.len() as u32, widths.iter().copied().max().unwrap_or(0));
    let seed = rig.upload(&[Totals { sum: 7, rows: 1, greatest: 7, calls: 1 }])?;
    let mut out = rig.zeros(expected.len())?;
    let report = rig.run::<totals>(grid, (&rig.upload(ranges)?, &rig.upload(widths)?, &seed, &mut out))?;
    assert_each(&out, |at| expected[at as usize]);
    Ok(report)
}

fn every_width_and_length(rig: &Rig) -> Result<()> {
    for width in [0, 1, 2, 3, 8, 17, 32, 33, 70] {
        check_totals(rig, &ragged(rig.size(37, 3001), rig.size(6000, 3_000_000) / (width + 1)), &[width])?;
    }
    check_totals(rig, &[], &[4]).map(drop)
}

fn cells_of_like_length_get_each_row_once(rig: &Rig) -> Result<()> {
    for (columns, least) in [(3, 0), (9, 0), (37, 5), (9, 14), (12, 30), (37, 61), (8, 120)] {
        note(format_args!("{columns} columns of {least} rows or up to 4 more"));
        let ranges = Vec::from_iter((0..21).map(|nth| [u32::MAX - least - scrambled(nth) % 5, u32::MAX]));
        let mut out = rig.zeros(21 * columns as usize)?;
        let report =
            rig.run::<sums>(Grid::for_segments(21, columns), (&rig.upload(&ranges)?, columns, &mut out))?;
        assert_each(&out, |at| {
            let (segment, column) = (at / columns, at % columns);
            let [start, end] = ranges[segment as usize];
            (start..end).map(|row| element(segment, row, column)).fold(0, u32::wrapping_add)
        });
        let rows: u32 = ranges.iter().map(|[start, end]| end - start).sum();
        assert_eq!(report.inline_indices(), u64::from(rows * columns));
    }
    Ok(())
}

fn long_strips_are_shared_and_equal_ones_stay(rig: &Rig) -> Result<()> {
    // Strips of several widths share one child grid.
    let eager = rig.with(|limits| limits.warp_range(64));
    let report = check_totals(&eager, &ragged(9, rig.size(400, 100_000)), &[1, 6, 33])?;
    assert_eq!(report.child_grids(), 1);

    let segments = 32 * rig.info()?.multiprocessors as usize;
    assert_eq!(check_totals(&eager, &vec![[0, 12]; segments], &[17])?.child_grids(), 0);
    Ok(())
}

fn short_of_room_the_results_are_the_same(rig: &Rig) -> Result<()> {
    // With room for the totals of only a few warps, a child grid would be slower than none.
    let enough = 2000 * u64::from(rig.info()?.multiprocessors);
    for bytes in [0, 2000, enough] {
        let cramped = rig.with(|limits| limits.warp_range(32).range_queue_bytes(bytes).budget(2));
        let report = check_totals(&cramped, &ragged(60, 3000), &[5])?;
        assert_eq!(report.child_grids(), u64::from(bytes == enough));
    }
    Ok(())
}

/// Gives how many elements the tail launch found visited once.
fn visit_all(
    rig: &Rig,
    grid: Grid,
    starts: &[u32],
    callers: u32,
    elements: u32,
) -> Result<(Result<Report>, u32)> {
    let (mut visits, mut once) = (rig.counters(elements)?, rig.counters(1)?);
    let outcome = rig.run::<visit>(grid, (&rig.upload(starts)?, 3, callers, &mut visits, &mut once));
    Ok((outcome, once.read(0)?))
}

fn each_element_is_visited_before_the_tail(rig: &Rig) -> Result<()> {
    for grid in [Grid::for_segments(5, 3), Grid::new(3, 32)] {
        let (outcome, once) = visit_all(rig, grid, &[0, 2, 2, 40, 2990, 3000], u32::MAX, 9000)?;
        outcome?;
        assert_eq!(once, 9000);
    }
    Ok(())
}

fn a_wrong_grid_or_a_missing_caller_is_an_error(rig: &Rig) -> Result<()> {
    let starts = Vec::from_iter(0..=16);
    for (grid, callers) in
        [(Grid::new(1, 32), 64), (Grid::new(2, 48), 96), (Grid::new((2, 2), 32), 64), (Grid::new(1, 64), 50)]
    {
        let panic = kernel_panic(visit_all(rig, grid, &starts, callers, 48)?.0);
        assert_says(panic, &["Grid::for_segments", "src/segments.rs"]);
    }
    Ok(())
}

fn a_call_from_a_body_or_a_task_is_an_error(rig: &Rig) -> Result<()> {
    for tasks in [0, 1] {
        let outcome = rig.run::<misplaced>(Grid::new(1, 32), (&mut rig.worklist::<u32>(32)?, tasks));
        assert_says(kernel_panic(outcome), &["a grid of its own"]);
    }
    Ok(())
}

fn a_panic_ends_the_loop(rig: &Rig) -> Result<()> {
    // In a segment that a group runs, that the warp runs, and that the child grid runs.
    for last in [3, 100, 3000] {
        let (outcome, _) = visit_all(rig, Grid::for_segments(2, 3), &[0, 1, last], u32::MAX, 3 * last - 1)?;
        assert_says(kernel_panic(outcome), &["index out of bounds"]);
    }
    assert_still_works(rig);
    Ok(())
}
