//! Ranges from some of a warp's lanes, whose others are elsewhere or gone.

use core::mem::MaybeUninit;

use super::child;
use super::count::{self, Runner};
use super::job::Job;
use super::steps::run_together;
use crate::runtime::Scope;
use crate::tuning::{GROUP_RANGE, LONE_RANGE};
use crate::{sys, warp};

/// Each lane of `mask` runs its own range, if all are short. Unless it `MAY_LAUNCH`, these lanes run all.
#[inline(always)]
pub fn run<J: Job, const MAY_LAUNCH: bool>(scope: Scope, mask: u32, start: u32, len: u32, job: J) {
    if warp::any(mask, len > LONE_RANGE.min(scope.warp_range)) {
        // A call needs the job in memory. With a copy for that, short ranges store nothing.
        return run_long::<J, MAY_LAUNCH>(scope, mask, start, len, &mut { job });
    }
    if len > 0 {
        count::indices(Runner::OwnWarp, len.into());
    }
    job.finish((start..start + len).fold(J::NOTHING, |total, index| J::merge(total, job.run(scope, index))));
}

/// The lanes run their long ranges together, one after another, and then each its short one.
#[inline(never)]
fn run_long<J: Job, const MAY_LAUNCH: bool>(scope: Scope, mask: u32, start: u32, len: u32, &mut job: &mut J) {
    sys::mark_body();
    let lanes = mask.count_ones();
    let queued = MAY_LAUNCH
        && len > (LONE_RANGE * lanes).min(scope.warp_range)
        && child::enqueue(start, len, job, J::NOTHING, lanes);
    if !queued && len > 0 {
        count::indices(Runner::OwnWarp, len.into());
    }
    let is_long = !queued && lanes > 1 && len > GROUP_RANGE;
    let (mut owners, mut total) = (warp::ballot(mask, is_long), J::NOTHING);
    loop {
        let owner = owners.trailing_zeros();
        let (theirs, first, count, company) = if owners == 0 {
            (job, start, if queued || is_long { 0 } else { len }, 1 << warp::lane_id())
        } else if warp::ballot(mask, true) == mask {
            // SAFETY: the owner is alive.
            let theirs = unsafe { sys::shuffle(mask, MaybeUninit::new(job), owner).assume_init() };
            let [start, len] = warp::shuffle(mask, [start, len], owner);
            let rank = warp::rank_in(mask);
            (theirs, start + rank, (len - rank).div_ceil(lanes), mask)
        } else {
            return;
        };
        let part = run_together(scope, company, first, count, &theirs);
        if owners == 0 {
            total = J::merge(total, part);
            break;
        }
        let mut others = if J::REDUCES { mask } else { 0 };
        while others != 0 {
            let theirs = warp::shuffle(mask, part, others.trailing_zeros());
            if warp::lane_id() == owner {
                total = J::merge(total, theirs);
            }
            others &= others - 1;
        }
        owners &= owners - 1;
        if warp::ballot(mask, true) != mask {
            return;
        }
    }
    if !queued {
        job.finish(total);
    }
}
