//! What the 32 lanes of a warp do together.
//!
//! A `mask` has a bit for each lane that takes part. The caller's own is always added. All of those
//! lanes that have not returned must make the same call with the same mask. A value read from any
//! other lane is unspecified.

use bytemuck::Pod;

use crate::reduction::Reducer;
#[cfg(not(target_arch = "nvptx64"))]
use crate::sys::check;
use crate::sys::{self, on_cpu};
use crate::tuning::UNROLLED_TOTAL_BYTES;

/// The lanes in a warp.
pub const WARP_SIZE: u32 = 32;

/// The mask of a whole warp.
pub const FULL_MASK: u32 = u32::MAX;

/// The thread's position in its warp.
#[inline(always)]
#[track_caller]
pub fn lane_id() -> u32 {
    on_cpu!(check::thread_index(););
    sys::lane()
}

/// How many lanes of `mask` come before the caller.
#[inline(always)]
pub(crate) fn rank_in(mask: u32) -> u32 {
    (mask & ((1 << lane_id()) - 1)).count_ones()
}

#[inline(always)]
fn with_caller(mask: u32) -> u32 {
    mask | 1 << sys::lane()
}

/// The lanes that happen to be running this call together. That may be fewer than took the branch.
#[inline(always)]
#[track_caller]
pub fn activemask() -> u32 {
    on_cpu!(check::vote(););
    sys::active_mask(0)
}

/// Waits for the lanes of `mask`, and makes their earlier writes visible.
#[inline(always)]
#[track_caller]
pub fn sync_warp(mask: u32) {
    on_cpu!(let _arrival = check::barrier(check::Party::Lanes(mask)););
    sys::sync_warp(with_caller(mask));
}

/// A bit for each lane of `mask` whose `predicate` holds.
#[inline(always)]
#[track_caller]
pub fn ballot(mask: u32, predicate: bool) -> u32 {
    on_cpu!(check::vote(););
    sys::ballot(with_caller(mask), predicate)
}

/// Whether `predicate` holds in any lane of `mask`.
#[inline(always)]
#[track_caller]
pub fn any(mask: u32, predicate: bool) -> bool {
    ballot(mask, predicate) != 0
}

/// Whether `predicate` holds in every lane of `mask` that calls.
#[inline(always)]
#[track_caller]
pub fn all(mask: u32, predicate: bool) -> bool {
    ballot(mask, !predicate) == 0
}

/// The `value` of lane `source`, modulo 32.
#[inline(always)]
#[track_caller]
pub fn shuffle<T: Pod>(mask: u32, value: T, source: u32) -> T {
    on_cpu!(check::shuffle(mask, |_| 1 << (source % WARP_SIZE)););
    sys::shuffle_plain(with_caller(mask), value, source)
}

/// The `value` of the lane `delta` below, or the caller's own if there is none.
#[inline(always)]
#[track_caller]
pub fn shuffle_up<T: Pod>(mask: u32, value: T, delta: u32) -> T {
    on_cpu!(check::shuffle(mask, |lane| 1 << lane.checked_sub(delta).unwrap_or(lane)););
    sys::shuffle_up(with_caller(mask), value, if delta < WARP_SIZE { delta } else { 0 })
}

/// The `value` of the lane `delta` above, or the caller's own if there is none.
#[inline(always)]
#[track_caller]
pub fn shuffle_down<T: Pod>(mask: u32, value: T, delta: u32) -> T {
    shuffle(mask, value, if delta < WARP_SIZE - sys::lane() { sys::lane() + delta } else { sys::lane() })
}

/// The `value` of the lane whose number differs from the caller's in `bits`.
#[inline(always)]
#[track_caller]
pub fn shuffle_xor<T: Pod>(mask: u32, value: T, bits: u32) -> T {
    on_cpu!(check::shuffle(mask, |lane| 1 << (lane ^ (bits % WARP_SIZE))););
    sys::shuffle_xor(with_caller(mask), value, bits % WARP_SIZE)
}

/// Combines the `value` of all 32 lanes, which must all call. Each gets the result.
#[inline(always)]
#[track_caller]
pub fn reduce<T, R: Reducer<T>>(value: T, _: R) -> T {
    on_cpu!(check::shuffle(FULL_MASK, |_| FULL_MASK););
    R::result(merge_totals(R::start(value), R::merge))
}

/// The five steps in which a warp merges totals. For a large `T` they stay a loop, since a kernel has several
/// copies of it, which could outgrow the instruction cache.
#[inline(always)]
pub(crate) fn merge_steps<T>() -> impl Iterator<Item = u32> {
    let is_rolled = size_of::<T>() > UNROLLED_TOTAL_BYTES;
    (0..if is_rolled { sys::in_registers(5) } else { 5 }).inspect(move |_| {
        if is_rolled {
            sys::keep_rolled();
        }
    })
}

#[inline(always)]
pub(crate) fn merge_totals<T: Pod>(mut total: T, merge: impl Fn(T, T) -> T) -> T {
    for step in merge_steps::<T>() {
        total = merge(total, shuffle_xor(FULL_MASK, total, 16 >> step));
    }
    total
}

/// Combines the `value` of the caller and the lanes below it. The whole warp must call.
#[inline(always)]
#[track_caller]
pub fn inclusive_scan<T, R: Reducer<T>>(value: T, _: R) -> T {
    on_cpu!(check::shuffle(FULL_MASK, |lane| (1 << lane) - 1););
    R::result(scan_totals::<T, R>(R::start(value)))
}

#[inline(always)]
pub(crate) fn scan_totals<T, R: Reducer<T>>(mut total: R::Total) -> R::Total {
    for step in 0..5 {
        let below = shuffle_up(FULL_MASK, total, 1 << step);
        if sys::lane() >= 1 << step {
            total = R::merge(below, total);
        }
    }
    total
}
