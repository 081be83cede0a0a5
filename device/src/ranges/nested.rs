//! Shares out a queue of nested loops' ranges among the warps of a child grid.
//!
//! Such a body holds a loop of its own, which is fastest where a whole warp calls it. So single indices are laid end to
//! end, and a warp's lanes may serve different ranges. Their costs vary too much for equal shares, so a warp claims
//! one short span after another.

use super::job::Job;
use super::row::Row;
use super::spans::{Queued, Span, find};
use crate::atomic::Atomic;
use crate::atomic::Ordering::Relaxed;
use crate::runtime::Scope;
use crate::sharing::is_whole_warp;
use crate::sharing::offer::on_one_lane;
use crate::tuning::NESTED_SPANS;
use crate::warp::{self, FULL_MASK, WARP_SIZE};

/// Does the part of the warp `own`, of `warps`, in `len` ranges.
///
/// # Safety
///
/// The whole warp must call it, and no other with that number. `range` must give the address of each, there
/// must be at least one, and none may be empty.
#[inline(always)]
pub unsafe fn run<J: Job>(
    scope: Scope,
    len: u32,
    range: impl Fn(u32) -> *mut Queued<J>,
    mut own: u32,
    warps: u32,
) {
    // SAFETY: the caller's promise. Of a range, only the last one's `steps_done` changes, atomically.
    unsafe {
        let last = range(len - 1);
        let end = (*last).first + u64::from((*last).len);
        let span =
            Span::new(end.div_ceil(WARP_SIZE.into()), warps * NESTED_SPANS).steps() * u64::from(WARP_SIZE);
        while u64::from(own) * span < end {
            let mut base = u64::from(own) * span;
            let (mut nth, span_end) = (find(len, |nth| (*range(nth)).first <= base), end.min(base + span));
            while base < span_end {
                // The 32 indices from `base` on lie in the next 32 ranges.
                let seen = range((nth + warp::lane_id()).min(len - 1));
                let past = (*seen).first + u64::from((*seen).len) - base;
                let row = Row { begin: 0, end: past.min((WARP_SIZE + 1).into()) as u32 };
                let owner = range((nth + row.owner(warp::lane_id()).lane).min(len - 1));
                nth += warp::ballot(FULL_MASK, row.end <= WARP_SIZE).count_ones();
                let position = base + u64::from(warp::lane_id());
                if position < end {
                    let job = (*owner).job;
                    job.run(scope, (*owner).start + (position - (*owner).first) as u32);
                }
                if !is_whole_warp() {
                    return;
                }
                base += u64::from(WARP_SIZE);
            }
            own = warps + on_one_lane(|| Atomic::global(&raw mut (*last).steps_done).fetch_add(1, Relaxed));
        }
    }
}
