//! The product of a sparse matrix and a vector.
//!
//! With a thread for each row, some warps get far too much where long rows lie side by side. A matrix's offsets rise, so
//! the work can be cut evenly at once: each row's end and each few entries count as a *place*, and each warp takes as many.
//! A warp first multiplies all its entries, whose loads then overlap whatever the rows' lengths, and then adds up each row.

use core::ops::Range;

use dynpar_device::prelude::*;
use dynpar_device::shared::Shared;
use dynpar_device::warp::{FULL_MASK, WARP_SIZE};

/// A row takes about as long as this many entries.
pub const ENTRIES_PER_PLACE: u32 = 4;

/// The places for each warp. With fewer, finding its first row takes more of a warp's time, and with more, its shared
/// memory leaves less cache for the vector.
pub const SPAN: u32 = 96;

/// The warps in a block.
pub const WARPS: u32 = 4;

/// The most entries that a warp can get.
const ROOM: u32 = SPAN * ENTRIES_PER_PLACE;

/// The entries that a warp loads at once.
const BATCH: u32 = 4 * WARP_SIZE;

// A warp stores whole batches.
const _: () = assert!(ROOM.is_multiple_of(BATCH));

/// The row and the entry at `place`, if the row is one of `len` from `low` on. The whole warp calls it, and looks at
/// 32 rows at a time.
#[inline(always)]
fn find(offsets: Slice<u32>, place: u32, mut low: u32, mut len: u32) -> (u32, u32) {
    while len > 1 {
        let stride = len.div_ceil(WARP_SIZE);
        let row = low + (warp::lane_id() + 1) * stride;
        let has_begun = row < offsets.len() && offsets.get_or(row, 0) / ENTRIES_PER_PLACE + row <= place;
        (low, len) = (low + warp::ballot(FULL_MASK, has_begun).count_ones() * stride, stride);
    }
    let start = offsets.get_or(low, 0);
    let entry = place.saturating_sub(low).saturating_mul(ENTRIES_PER_PLACE);
    (low, entry.max(start).min(offsets.get_or(low + 1, start)))
}

/// A product's index as it is. With the cap the compiler drops its bounds check, which would keep loads from overlapping.
#[inline(always)]
fn capped(at: u32) -> u32 {
    at.min(WARPS * ROOM - 1)
}

/// The sum of the lane's `own` products. The whole warp calls it, and adds up the long ranges together.
#[inline(always)]
fn sum(products: Shared<f32>, own: Range<u32>) -> f32 {
    let is_long = own.len() > WARP_SIZE as usize;
    let mut total =
        if is_long { 0.0 } else { own.clone().fold(0.0, |total, at| total + products.get(capped(at))) };
    let mut owners = warp::ballot(FULL_MASK, is_long);
    while owners != 0 {
        let owner = owners.trailing_zeros();
        owners &= owners - 1;
        let [start, end] = warp::shuffle(FULL_MASK, [own.start, own.end], owner);
        let share = (start + warp::lane_id()..end).step_by(WARP_SIZE as usize);
        let theirs = warp::reduce(share.fold(0.0, |total, at| total + products.get(capped(at))), Sum);
        if warp::lane_id() == owner {
            total = theirs;
        }
    }
    total
}

/// y = A·x, where `y` starts as zeros. What lies outside the matrix or the vector counts as 0.
#[kernel(max_threads = 128, min_blocks = 16)]
pub fn spmv(offsets: Slice<u32>, indices: Slice<u32>, values: Slice<f32>, x: Slice<f32>, y: SliceMut<f32>) {
    let place = (thread::block_idx_x() * WARPS + thread::thread_idx_x() / WARP_SIZE) * SPAN;
    let (first_row, first) = find(offsets, place, 0, y.len());
    let (last_row, end) = find(offsets, place + SPAN, first_row, SPAN + 1);
    let count = end.saturating_sub(first).min(ROOM);

    let products = shared_array![f32; (WARPS * ROOM) as usize];
    let (base, lane) = (thread::thread_idx_x() / WARP_SIZE * ROOM, warp::lane_id());
    for batch in (lane..count).step_by(BATCH as usize) {
        let terms = [0, 1, 2, 3].map(|nth| {
            let at = batch + nth * WARP_SIZE;
            let entry = if at < count { first.wrapping_add(at) } else { u32::MAX };
            (base + at, values.get_or(entry, 0.0) * x.get_or(indices.get_or(entry, u32::MAX), 0.0))
        });
        _ = terms.map(|(at, term)| products.set(capped(at), term));
    }
    warp::sync_warp(FULL_MASK);

    for lowest in (first_row..last_row + 1).step_by(WARP_SIZE as usize) {
        let row = lowest + lane;
        let (start, stop) = (offsets.get_or(row, u32::MAX), offsets.get_or(row + 1, 0));
        let product_of = |entry: u32| base + entry.saturating_sub(first).min(count);
        let own = product_of(start)..product_of(stop);
        let total = sum(products, own.clone());
        match own.len() as u32 {
            0 => {}
            len if len == stop - start => y.set(row, total),
            _ => _ = y.at(row).fetch_add(total, Ordering::Relaxed),
        }
    }
}
