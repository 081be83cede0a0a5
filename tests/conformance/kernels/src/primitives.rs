//! Shared memory, barriers and warp operations.

use dynpar_device::prelude::*;
use dynpar_device::warp::FULL_MASK;

use crate::rank_in_grid;

/// Fills three arrays, then reads the opposite thread's part of each. Also writes the dynamic length.
#[kernel]
pub fn mirror(out: SliceMut<[u32; 4]>) {
    let (first, second, dynamic) =
        (shared_array![u32; 100], shared_array![u32; 100], shared::dynamic::<u64>());
    let (own, opposite) = (thread::thread_idx_x(), thread::block_dim_x() - 1 - thread::thread_idx_x());
    first.set(own, rank_in_grid());
    second.set(own, !rank_in_grid());
    dynamic.set(dynamic.len() - 1 - own, u64::from(rank_in_grid()) << 32);
    thread::sync_threads();
    let theirs = (dynamic.get(dynamic.len() - 1 - opposite) >> 32) as u32;
    out.set(rank_in_grid(), [first.get(opposite), second.get(opposite), theirs, dynamic.len()]);
}

#[kernel]
pub fn mirror_in_child(scope: Scope, shared_bytes: u32, out: SliceMut<[u32; 4]>) {
    launch!(scope, crate::arguments::take_0<<<1, 1, 0, FireAndForget>>>());
    launch!(scope, mirror<<<out.len() / 100, 100, shared_bytes, BlockStream>>>(out));
}

/// Threads from `live` on return at once.
#[kernel]
pub fn barriers(live: u32, out: SliceMut<[u32; 5]>) {
    let own = thread::rank_in_block();
    if own >= live {
        return;
    }
    let results = [
        thread::sync_threads_count(own.is_multiple_of(3)),
        thread::sync_threads_and(own < live).into(),
        thread::sync_threads_and(own != live - 1).into(),
        thread::sync_threads_or(own == live - 1).into(),
        thread::sync_threads_or(own >= live).into(),
    ];
    out.set(own, results);
}

#[kernel]
pub fn shuffles(values: Slice<u64>, out: SliceMut<[u64; 6]>) {
    let (own, lane) = (thread::index_1d(), warp::lane_id());
    let value = values.get(own);
    let odd_size = warp::shuffle(FULL_MASK, [value as u8, 1, 2, 3, (value >> 8) as u8], 5);
    let half =
        if lane < 16 { warp::shuffle(0xffff, value, 3) } else { warp::shuffle(0xffff_0000, value, 19) };
    let results = [
        warp::shuffle(FULL_MASK, value, lane * 7 + 35),
        warp::shuffle_up(FULL_MASK, value, 3),
        warp::shuffle_down(FULL_MASK, value, 5),
        warp::shuffle_xor(FULL_MASK, value, 9),
        u16::from_le_bytes([odd_size[0], odd_size[4]]).into(),
        half,
    ];
    out.set(own, results);
}

/// Lanes from `live` on return at once.
#[kernel]
pub fn votes(live: u32, out: SliceMut<[u32; 7]>) {
    let lane = warp::lane_id();
    if lane >= live {
        return;
    }
    let exchange = shared_array![u32; 32];
    exchange.set(lane, lane + 100);
    warp::sync_warp(FULL_MASK);
    let results = [
        warp::ballot(FULL_MASK, lane % 2 == 1),
        warp::any(FULL_MASK, lane == live - 1).into(),
        warp::any(FULL_MASK, lane >= live).into(),
        warp::all(FULL_MASK, lane < live).into(),
        warp::all(FULL_MASK, lane != 0).into(),
        exchange.get(live - 1 - lane),
        warp::activemask() >> lane & 1,
    ];
    out.set(lane, results);
}

#[kernel]
pub fn warp_scans(values: Slice<i32>, out: SliceMut<[i32; 3]>) {
    let value = values.get(rank_in_grid());
    out.set(
        rank_in_grid(),
        [warp::inclusive_scan(value, Sum), warp::reduce(value, Sum), warp::reduce(value, Min)],
    );
}

#[kernel]
pub fn block_scans(values: Slice<i64>, out: SliceMut<[i64; 3]>) {
    let value = values.get(rank_in_grid());
    let (before, total) = block::exclusive_scan(value, Sum);
    out.set(rank_in_grid(), [before, total, block::reduce(value, Max)]);
}
