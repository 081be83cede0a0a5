//! Mistakes that a GPU would hang on or hide. Only the CPU back end runs these.

use dynpar_device::prelude::*;

use crate::bump;

#[kernel]
pub fn split_barrier(out: SliceMut<u32>) {
    if thread::thread_idx_x() < 40 {
        thread::sync_threads();
        bump(out, 0);
    } else {
        bump(out, 0);
        thread::sync_threads();
    }
}

#[kernel]
pub fn split_barrier_in_child(scope: Scope, out: SliceMut<u32>) {
    launch!(scope, split_barrier<<<1, 64, 0, FireAndForget>>>(out));
}

#[kernel]
pub fn missing_lane(out: SliceMut<u32>) {
    if warp::lane_id() != 5 {
        out.set(0, warp::ballot(warp::FULL_MASK, true));
    }
    thread::sync_threads();
}

#[kernel]
pub fn read_fresh_shared(out: SliceMut<u32>) {
    out.set(0, shared_array![u32; 1].get(0));
    out.set(1, shared::dynamic::<u32>().get(0));
}

#[kernel]
pub fn sign_in(log: SliceMut<u32>, first: u32) {
    log.set(1 + bump(log, 0), first + thread::index_1d());
}

#[kernel]
pub fn sign_in_children(scope: Scope, log: SliceMut<u32>) {
    (0..log.len() - 1).for_each(|name| launch!(scope, sign_in<<<1, 1, 0, FireAndForget>>>(log, name)));
}
