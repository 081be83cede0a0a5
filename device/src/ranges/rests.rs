//! What is left of each lane's range after its whole steps, laid end to end so that no lane idles.

use core::mem::MaybeUninit;

use super::job::{Job, Jobs};
use super::row::{Owner, Row};
use super::steps::run_few;
use crate::runtime::Scope;
use crate::sharing::is_whole_warp;
use crate::tuning::SERIAL_RANGE;
use crate::warp::{self, FULL_MASK, WARP_SIZE};

/// One position of the row, ready to run.
struct Borrowed<J> {
    job: MaybeUninit<J>,
    index: u32,
    owner: Owner,
}

/// For each of a lane's few positions in `row`, runs an index from its `start` on. Gives the total of the lane's
/// own, or nothing if a lane has panicked.
///
/// # Safety
///
/// The whole warp must call it, and a lane with indices must have a job.
#[inline(always)]
pub unsafe fn run<J: Job>(scope: Scope, start: u32, row: Row, jobs: impl Jobs<Job = J>) -> Option<J::Total> {
    let (len, all) = (row.end - row.begin, row.len());
    is_whole_warp().then_some(())?;
    // A nested body wants its whole warp, which it does not get from loops of different lengths.
    if !J::NESTS && warp::all(FULL_MASK, len <= SERIAL_RANGE.min(2 * all.div_ceil(WARP_SIZE))) {
        return Some(if len > 0 {
            // SAFETY: a lane with indices has a job.
            run_few(scope, start, len, 1, &unsafe { jobs.own().assume_init() })
        } else {
            J::NOTHING
        });
    }

    let borrow = |base: u32| {
        let position = base + warp::lane_id();
        let owner = row.owner(position);
        let index =
            position.wrapping_add(warp::shuffle(FULL_MASK, start.wrapping_sub(row.begin), owner.lane));
        Borrowed { job: jobs.of_lane(owner.lane), index, owner }
    };
    // SAFETY: it is only called for a position below `all`, whose owner is alive and has a job.
    let begin = |item: &Borrowed<J>| unsafe { item.job.assume_init_ref() }.begin(scope, item.index);
    let (mut base, mut total) = (0, J::NOTHING);
    // Both steps begin before either ends, so that their loads overlap.
    while !J::NESTS && base + 2 * WARP_SIZE <= all {
        let (first, second) = (borrow(base), borrow(base + WARP_SIZE));
        let begun = (begin(&first), begin(&second));
        let totals = (J::end(begun.0), J::end(begun.1));
        total = J::merge(total, row.collect::<J>(base, first.owner, totals.0));
        total = J::merge(total, row.collect::<J>(base + WARP_SIZE, second.owner, totals.1));
        base += 2 * WARP_SIZE;
        is_whole_warp().then_some(())?;
    }
    while base < all {
        let item = borrow(base);
        let own = if base + warp::lane_id() < all { J::end(begin(&item)) } else { J::NOTHING };
        total = J::merge(total, row.collect::<J>(base, item.owner, own));
        base += WARP_SIZE;
        is_whole_warp().then_some(())?;
    }
    Some(total)
}
