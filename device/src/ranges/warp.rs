//! Ranges from all 32 lanes of a warp: which stay, which are offered to the grid, and which go to a child.
//!
//! A lane that panics exits, and what is shuffled from it afterwards is not a job. So the warp counts
//! its lanes before it borrows a job, and gives up if one is gone: the launch has failed anyway.

use core::mem::MaybeUninit;

use super::count::{self, Runner};
use super::job::{Job, Jobs};
use super::route::{self, Route};
use super::row::Row;
use super::shared::{self, Begun, can_share};
use super::steps::{Pace, reduce_warp};
use super::{child, rests};
use crate::runtime::Scope;
use crate::sharing::is_whole_warp;
use crate::sharing::{crowd, offer};
use crate::warp::{self, FULL_MASK, WARP_SIZE};

/// Runs the ranges of a warp's 32 lanes together.
///
/// # Safety
///
/// The whole warp must call it. A lane may lack a job only if its range is empty and `J` does not
/// reduce.
#[inline(always)]
pub unsafe fn run_on_warp<J: Job>(scope: Scope, start: u32, len: u32, job: MaybeUninit<J>) {
    // A call needs the job in memory. With a copy for that, other warps store nothing.
    let (mut begun, mut stored) = (Begun::KEPT, MaybeUninit::uninit());
    if !can_share::<J>() {
        if len > scope.warp_range
            // SAFETY: a lane with indices has a job.
            && child::enqueue(start, len, unsafe { job.assume_init() }, J::NOTHING, WARP_SIZE)
        {
            begun = Begun::QUEUED;
        }
    } else if warp::any(FULL_MASK, route::is_worth_asking(scope, J::NESTS, len))
        && let route = route::choose(scope, J::NESTS, len)
        && warp::any(FULL_MASK, route != Route::Keep)
    {
        stored = job;
        // SAFETY: the caller's promise. No body has run, so no lane has panicked.
        begun = unsafe { shared::begin(scope, route, start, len, &stored) };
    }
    let lengths_vary = warp::any(FULL_MASK, len >= WARP_SIZE);

    // The warp's own work comes first, which gives helpers time to find the offer.
    // A longer range would have been cut into parts.
    let pace = if can_share::<J>() { Pace::Short } else { Pace::Long };
    let taken = if begun.is_queued() { len } else { begun.steps() * WARP_SIZE };
    // SAFETY: the caller's promise.
    let Some(total) = (unsafe { run_kept(scope, start + taken, len - taken, job, pace) }) else {
        return;
    };
    if can_share::<J>() && warp::any(FULL_MASK, begun.steps() > 0) {
        // SAFETY: the caller's promise.
        unsafe { shared::finish(scope, begun, start, &stored, total) };
    } else if J::REDUCES && !begun.is_queued() {
        // SAFETY: every lane of a reduction has a job.
        unsafe { job.assume_init() }.finish(total);
    }

    if can_share::<J>()
        && crowd::should_help(scope, lengths_vary, J::NESTS)
        && let hints = offer::hints()
        && warp::any(FULL_MASK, hints != 0)
    {
        shared::help::<J>(scope, hints);
    }
}

/// The same for a job with no total, in a grid whose warps are all busy. No warp spends a trip to memory looking for offers.
///
/// # Safety
///
/// As for [`run_on_warp`].
#[inline(always)]
pub unsafe fn run_or_enqueue<J: Job<Total = ()>>(scope: Scope, start: u32, len: u32, job: MaybeUninit<J>) {
    // SAFETY: the caller's promise.
    unsafe {
        let is_queued =
            len > scope.warp_range && child::enqueue(start, len, job.assume_init(), (), WARP_SIZE);
        run_kept(scope, start, if is_queued { 0 } else { len }, job, Pace::Long);
    }
}

/// Runs each lane's range on this warp. Gives the total of the lane's own, or nothing if a lane has panicked.
///
/// # Safety
///
/// The whole warp must call it, and a lane with indices must have a job.
#[inline(always)]
pub unsafe fn run_kept<J: Job>(
    scope: Scope,
    start: u32,
    len: u32,
    jobs: impl Jobs<Job = J>,
    pace: Pace,
) -> Option<J::Total> {
    let (steps, mut total) = (len / WARP_SIZE, J::NOTHING);
    let mut owners = warp::ballot(FULL_MASK, steps > 0);
    let mut all_steps = 0;
    while owners != 0 {
        let owner = owners.trailing_zeros();
        owners &= owners - 1;
        is_whole_warp().then_some(())?;
        // SAFETY: the owner is alive, and has indices.
        let theirs = unsafe { jobs.of_lane(owner).assume_init() };
        let [start, steps] = warp::shuffle(FULL_MASK, [start, steps], owner);
        let part = reduce_warp::<J>(pace.run(scope, start, steps, &theirs));
        if warp::lane_id() == owner {
            total = part;
        }
        all_steps += steps;
    }
    let row = Row::new(len % WARP_SIZE);
    let counted = u64::from(all_steps) * u64::from(WARP_SIZE) + u64::from(row.len());
    if warp::lane_id() == 0 && counted > 0 {
        count::indices(Runner::OwnWarp, counted);
    }
    // SAFETY: the caller's promise.
    let rests = unsafe { rests::run(scope, start + steps * WARP_SIZE, row, jobs) }?;
    Some(J::merge(total, rests))
}
