//! The strips of one warp: which a group runs alone, which all groups run together, and which go to the child grid.

use core::ops::Range;

use super::layout::{Cell, Layout};
use super::{Cells, Total, child};
use crate::ranges::count::{self, Runner};
use crate::ranges::job::Job;
use crate::ranges::steps::{run_few, run_strided};
use crate::ranges::{room, route};
use crate::reduction::Sum;
use crate::runtime::Scope;
use crate::sharing::crowd::Crowd;
use crate::sharing::is_whole_warp;
use crate::sys;
use crate::tuning::{CROWDED_PATIENCE, LEAST_ALIKE, SERIAL_RANGE, STRIPS_PER_STEP};
use crate::warp::{self, FULL_MASK, WARP_SIZE};

/// Runs a warp's cells. The whole warp calls it. Gives nothing if a lane has panicked.
#[inline(always)]
pub fn run<C: Cells>(
    scope: Scope,
    layout: Layout,
    segments: u32,
    cell: Cell,
    rows: impl Fn(u32) -> Range<u32>,
    cells: C,
) -> Option<()> {
    let (is_leader, leader) = (cell.exists && layout.place() == 0, warp::lane_id() - layout.place());
    let range = if is_leader { rows(cell.segment) } else { 0..0 };
    is_whole_warp().then_some(())?;
    let [start, mut len] = warp::shuffle(FULL_MASK, [range.start, range.len() as u32], leader);

    let mut is_queued = false;
    if warp::any(FULL_MASK, route::is_worth_a_launch(scope, len)) {
        let is_long = is_long(scope, layout, segments, len, &rows)?;
        // A call needs the closures in memory. With a copy for that, other warps store nothing.
        let is_taken = is_leader && is_long && child::enqueue(layout, cell, start, len, &mut { cells });
        is_queued = warp::ballot(FULL_MASK, is_taken) >> leader & 1 == 1;
    }
    let is_kept = cell.exists && !is_queued;
    len = if is_kept { len } else { 0 };

    // A group that runs a strip alone keeps the others waiting, unless theirs are about as long.
    let short_rows = warp::reduce(if len < WARP_SIZE { len } else { 0 }, Sum);
    let short_cells = warp::ballot(FULL_MASK, is_kept && len < WARP_SIZE).count_ones();
    let is_alone = len <= SERIAL_RANGE || len < WARP_SIZE && len * short_cells <= 2 * short_rows;

    let (mut total, mut counted) = (C::Job::NOTHING, u64::from(short_rows));
    let mut owners = warp::ballot(FULL_MASK, is_leader && !is_alone);
    while owners != 0 {
        let owner = owners.trailing_zeros();
        owners &= owners - 1;
        // With several groups, every strip starts at column 0.
        let [segment, start, len] = warp::shuffle(FULL_MASK, [cell.segment, start, len], owner);
        let theirs = layout.cell_in(segment, cell.column - layout.place());
        let part = run_together(scope, layout, theirs, start, len, &cells)?;
        if leader == owner {
            total = part;
        }
        if len >= WARP_SIZE {
            let columns = warp::ballot(FULL_MASK, theirs.exists && layout.group() == 0).count_ones();
            counted += u64::from(len) * u64::from(columns);
        }
    }
    if warp::lane_id() == 0 && counted > 0 {
        count::indices(Runner::OwnWarp, counted);
    }
    if is_kept {
        let job = cells.job(cell.segment, cell.column);
        job.finish(if is_alone { run_few(scope, start, len, 1, &job) } else { total });
    }
    Some(())
}

/// Runs `len` rows of a strip on a whole warp, and gives each lane its column's total, or nothing if a lane has panicked.
#[inline(always)]
pub fn run_together<C: Cells>(
    scope: Scope,
    layout: Layout,
    cell: Cell,
    start: u32,
    len: u32,
    cells: &C,
) -> Option<Total<C>> {
    let (first, count) =
        (start.wrapping_add(layout.group()), if cell.exists { layout.share(len) } else { 0 });
    let total = run_strided(scope, first, count, layout.groups(), &cells.job(cell.segment, cell.column));
    is_whole_warp().then(|| layout.merge_groups::<C::Job>(total))
}

/// Whether the calling group's strip, of `len` rows, is better given to the child grid. Only speed depends on it.
#[inline(always)]
fn is_long(
    scope: Scope,
    layout: Layout,
    segments: u32,
    len: u32,
    rows: impl Fn(u32) -> Range<u32>,
) -> Option<bool> {
    let (patience, steps) = (route::patience(scope, false), layout.steps(len));
    // In a small grid, strips that are each short enough may add up to too much.
    let load = warp::reduce(if layout.place() == 0 { steps.min(1 << 26) } else { 0 }, Sum);
    let is_overloaded = load > patience.saturating_add(layout.strips(segments) / STRIPS_PER_STEP);
    let is_long = if is_overloaded { len > patience } else { steps > patience };
    if !warp::any(FULL_MASK, is_long) {
        return Some(false);
    }

    // If enough warps have strips like it to keep the device busy, moving them all gains nothing. 32 segments stand for all.
    let sample = rows(((u64::from(segments) * u64::from(2 * warp::lane_id() + 1)) >> 6) as u32).len() as u32;
    is_whole_warp().then_some(())?;
    let mut alike = 0_u32;
    for lane in 0..sys::in_registers(WARP_SIZE) {
        sys::keep_rolled();
        alike += u32::from(warp::shuffle(FULL_MASK, sample, lane) >= len / 2);
    }
    let crowd = Crowd::here(scope);
    let busy = Crowd { warps: crowd.warps * alike as f32 / WARP_SIZE as f32, ..crowd };
    let is_ordinary = alike >= LEAST_ALIKE && !route::is_sparse(busy);
    // The last of the room goes to the longest.
    Some(is_long && !is_ordinary && (steps / CROWDED_PATIENCE > patience || !room::is_crowded()))
}
