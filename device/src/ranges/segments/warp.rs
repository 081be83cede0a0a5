//! The strips of one warp: which their own lanes run alone, which the whole warp runs together, and which go to the child grid.

use core::mem::MaybeUninit;
use core::ops::Range;

use super::alone::run_alone;
use super::layout::{Cell, Table};
use super::together::run_together;
use super::{Cells, Total, child};
use crate::ranges::count::{self, Runner};
use crate::ranges::job::{Job, Jobs};
use crate::ranges::steps::Pace;
use crate::ranges::warp::run_kept;
use crate::ranges::{room, route};
use crate::reduction::Sum;
use crate::runtime::Scope;
use crate::sharing::crowd::Crowd;
use crate::sharing::is_whole_warp;
use crate::sys;
use crate::tuning::{
    CROWDED_PATIENCE, EVEN_PARTS, LEAST_ALIKE, LEAST_EVEN_COLUMNS, SERIAL_RANGE, STRIPS_PER_STEP,
};
use crate::warp::{self, FULL_MASK, WARP_SIZE};

/// The jobs of a warp whose lanes have a segment each. Any lane can make them all, and so needs no shuffle.
#[derive(Clone, Copy)]
struct OneColumn<C> {
    cells: C,
    segment: u32,
}

impl<C: Cells> Jobs for OneColumn<C> {
    type Job = C::Job;

    #[inline(always)]
    fn own(self) -> MaybeUninit<C::Job> {
        self.of_lane(warp::lane_id())
    }

    #[inline(always)]
    fn of_lane(self, lane: u32) -> MaybeUninit<C::Job> {
        MaybeUninit::new(self.cells.job(self.segment - warp::lane_id() + lane, 0))
    }
}

/// Runs a warp's cells. The whole warp calls it. Gives nothing if a lane has panicked.
#[inline(always)]
pub fn run<C: Cells>(
    scope: Scope,
    table: Table,
    cell: Cell,
    rows: impl Fn(u32) -> Range<u32>,
    cells: C,
) -> Option<()> {
    let leader = table.leader(cell);
    let is_leader = cell.exists && leader == warp::lane_id();
    let range = if is_leader { rows(cell.segment) } else { 0..0 };
    is_whole_warp().then_some(())?;
    let [start, mut len] = warp::shuffle(FULL_MASK, [range.start, range.len() as u32], leader);

    let mut is_queued = false;
    if warp::any(FULL_MASK, route::is_worth_a_launch(scope, len)) {
        let layout = table.strip(leader, cell.column);
        let is_long = is_long(scope, table, len, if is_leader { layout.steps(len) } else { 0 }, &rows)?;
        // A call needs the closures in memory. With a copy for that, other warps store nothing.
        let is_taken =
            is_leader && is_long && child::enqueue(layout, cell.segment, start, len, &mut { cells });
        is_queued = warp::ballot(FULL_MASK, is_taken) >> leader & 1 == 1;
    }
    let is_kept = cell.exists && !is_queued;
    len = if is_kept { len } else { 0 };

    // A lane that runs its cell alone keeps the others waiting, unless theirs are about as long.
    let is_even = table.columns >= LEAST_EVEN_COLUMNS
        && warp::all(FULL_MASK, len.abs_diff(warp::shuffle(FULL_MASK, len, 0)) <= len / EVEN_PARTS);
    let short_rows = warp::reduce(if len < WARP_SIZE { len } else { 0 }, Sum);
    let short_cells = warp::ballot(FULL_MASK, is_kept && len < WARP_SIZE).count_ones();
    let is_alone = is_even || len <= SERIAL_RANGE || len < WARP_SIZE && len * short_cells <= 2 * short_rows;

    let owners = warp::ballot(FULL_MASK, is_leader && !is_alone);
    // With one column, the strips are ordinary ranges. Lanes that store alone would each write a part of a sector.
    let total = if table.columns == 1 && (owners != 0 || !C::Job::REDUCES) {
        // SAFETY: the warp is whole, and every lane has a job.
        unsafe { run_kept(scope, start, len, OneColumn { cells, segment: cell.segment }, Pace::Long) }?
    } else {
        if warp::lane_id() == 0 && short_rows > 0 {
            count::indices(Runner::OwnWarp, short_rows.into());
        }
        if is_leader && len >= WARP_SIZE {
            let columns = table.strip(leader, cell.column).columns;
            count::indices(Runner::OwnWarp, u64::from(len) * u64::from(columns));
        }
        let total = run_in_turn(scope, table, owners, cell, [start, len], &cells)?;
        if is_alone { run_alone(scope, start, len, &cells.job(cell.segment, cell.column)) } else { total }
    };
    if is_kept {
        cells.job(cell.segment, cell.column).finish(total);
    }
    Some(())
}

/// Runs the strips that `owners` lead on the whole warp, one after another. Gives their lanes their totals.
#[inline(always)]
fn run_in_turn<C: Cells>(
    scope: Scope,
    table: Table,
    mut owners: u32,
    cell: Cell,
    [start, len]: [u32; 2],
    cells: &C,
) -> Option<Total<C>> {
    let mut total = C::Job::NOTHING;
    while owners != 0 {
        let owner = owners.trailing_zeros();
        owners &= owners - 1;
        let [segment, column, start, len] =
            warp::shuffle(FULL_MASK, [cell.segment, cell.column, start, len], owner);
        let layout = table.strip(owner, column);
        let part = run_together(scope, layout, layout.cell_in(segment), start, len, cells)?;
        let part = warp::shuffle(FULL_MASK, part, warp::lane_id().saturating_sub(owner));
        if cell.segment == segment {
            total = part;
        }
    }
    Some(total)
}

/// Whether a leader's strip, of `len` rows, is better given to the child grid. Only speed depends on it. The whole
/// warp calls it, and the other lanes have no `steps`.
#[inline(always)]
fn is_long(
    scope: Scope,
    table: Table,
    len: u32,
    steps: u32,
    rows: impl Fn(u32) -> Range<u32>,
) -> Option<bool> {
    let patience = route::patience(scope, false);
    let load = warp::reduce(steps.min(1 << 26), Sum);
    if load <= patience {
        return Some(false);
    }

    // How many strips are about as long? 32 segments stand for all. Steps of the golden ratio fall in with no pattern.
    let fraction = (warp::lane_id() + 1).wrapping_mul(0x9e37_79b9);
    let sample = rows(((u64::from(table.segments) * u64::from(fraction)) >> 32) as u32).len() as u32;
    is_whole_warp().then_some(())?;
    let mut alike = 0_u32;
    for lane in 0..sys::in_registers(WARP_SIZE) {
        sys::keep_rolled();
        alike += u32::from(warp::shuffle(FULL_MASK, sample, lane) >= len / 2);
    }
    // If they keep the device busy as they are, moving them all gains nothing.
    let crowd = Crowd::here(scope);
    let busy = Crowd { warps: crowd.warps * alike as f32 / WARP_SIZE as f32, ..crowd };
    let is_ordinary = alike >= LEAST_ALIKE && !route::is_sparse(busy);
    // Strips that are each short enough may add up to too much, and to more than queueing all those would take.
    let queueing = table.strips() / (STRIPS_PER_STEP * WARP_SIZE) * alike;
    let is_long = steps > patience || len > patience && load - patience > queueing;
    // The last of the room goes to the longest.
    Some(is_long && !is_ordinary && (steps / CROWDED_PATIENCE > patience || !room::is_crowded()))
}
