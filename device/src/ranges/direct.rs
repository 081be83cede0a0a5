//! Loops on the quick CPU device. A short range runs on its own thread, and a long one in a few parts on any cores.

use core::ops::Range;
use std::sync::{Mutex, PoisonError};

use super::count::{self, Runner};
use super::job::Job;
use super::steps::run_strided;
use crate::runtime::{self, Scope};
use crate::sys::{self, Role};
use crate::tuning::{DIRECT_PART, DIRECT_PARTS_PER_CORE};

/// Runs a loop and its last closure now, if this is that device and the loop is short. False if not.
#[inline]
pub fn run_short<J: Job>(scope: Scope, range: &Range<u32>, job: &J) -> bool {
    let is_short =
        sys::is_direct() && range.len() as u32 <= if J::NESTS { scope.warp_range } else { part_len(scope) };
    if is_short {
        let _role = Role::Body.assume();
        job.finish(run_part(scope, range.clone(), job, Runner::OwnWarp));
    }
    is_short
}

/// Leaves a long loop to all cores. Its body must have no `Scope`, which only a real grid can give.
pub fn spread<J: Job>(scope: Scope, range: Range<u32>, job: J) {
    let len = range.len() as u32;
    let parts = len.div_ceil(part_len(scope)).min(sys::cores() * DIRECT_PARTS_PER_CORE);
    let start_of =
        move |part: u32| range.start + (u64::from(len) * u64::from(part) / u64::from(parts)) as u32;
    // Totals are merged in order, so that a float sum is the same in every run.
    let done = Mutex::new((0, vec![J::NOTHING; parts as usize]));
    let work = move |part: u32| {
        let total = run_part(scope, start_of(part)..start_of(part + 1), &job, Runner::OtherWarp);
        let (count, totals) = &mut *done.lock().unwrap_or_else(PoisonError::into_inner);
        (*count, totals[part as usize]) = (*count + 1, total);
        if *count == parts {
            job.finish(totals.iter().copied().fold(J::NOTHING, J::merge));
        }
    };
    // SAFETY: there is a `Scope`, which the job does not use. A job is `Copy + Send`, and its totals are plain.
    unsafe { runtime::spread(parts, work) };
}

#[inline]
fn part_len(scope: Scope) -> u32 {
    scope.warp_range.saturating_mul(DIRECT_PART).max(1)
}

#[inline]
fn run_part<J: Job>(scope: Scope, range: Range<u32>, job: &J, runner: Runner) -> J::Total {
    if !range.is_empty() {
        count::indices(runner, range.len() as u64);
    }
    if J::SEARCHES {
        return range
            .map(|index| job.run(scope, index))
            .find(|&total| J::is_settled(total))
            .unwrap_or(J::NOTHING);
    }
    run_strided(scope, range.start, range.len() as u32, 1, job)
}
