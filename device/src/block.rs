//! What the threads of a block do together. Each function is a barrier, which all must call.

use crate::reduction::Reducer;
use crate::sys::on_cpu;
use crate::warp::{self, FULL_MASK, WARP_SIZE};
use crate::{shared_array, thread};

/// Combines the `value` of every thread. Each gets the result.
#[inline(always)]
#[track_caller]
pub fn reduce<T, R: Reducer<T>>(value: T, reduction: R) -> T {
    exclusive_scan(value, reduction).1
}

/// Gives each thread the combined `value` of the threads before it, and that of all threads.
#[inline(always)]
#[track_caller]
pub fn exclusive_scan<T, R: Reducer<T>>(value: T, _: R) -> (T, T) {
    on_cpu!(crate::sys::check::block_operation(););
    let totals = shared_array![R::Total; 32];
    let (rank, threads) = (thread::rank_in_block(), thread::block_threads());
    let inclusive = warp::scan_totals::<T, R>(R::start(value));
    let below = warp::shuffle_up(FULL_MASK, inclusive, 1);
    if warp::lane_id() == WARP_SIZE - 1 || rank == threads - 1 {
        totals.set(rank / WARP_SIZE % 32, inclusive);
    }
    thread::sync_threads();
    let (mut before, mut total) = (R::NOTHING, R::NOTHING);
    for warp in 0..threads.div_ceil(WARP_SIZE).min(32) {
        if warp == rank / WARP_SIZE {
            before = total;
        }
        total = R::merge(total, totals.get(warp));
    }
    // The next call writes the same array.
    thread::sync_threads();
    (R::result(if warp::lane_id() == 0 { before } else { R::merge(before, below) }), R::result(total))
}
