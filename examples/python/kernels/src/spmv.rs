//! The product of a sparse matrix and a vector.
//!
//! With a thread for each row, some warps get far too much where long rows lie side by side. A matrix's offsets rise, so
//! the work can be cut evenly at once: each row's end and each few entries count as a *place*, and each warp takes as many.

use dynpar_device::prelude::*;
use dynpar_device::warp::{FULL_MASK, WARP_SIZE};

/// A row takes about as long as this many entries.
pub const ENTRIES_PER_PLACE: u32 = 4;

/// The places for each warp. With fewer, finding its first row takes more of a warp's time, and with more, the last
/// warps end further apart.
pub const SPAN: u32 = 128;

/// The row that has `place`. The whole warp calls it, and looks at 32 rows at a time.
#[inline(always)]
fn row_at(offsets: Slice<u32>, place: u32) -> u32 {
    let (mut low, mut len) = (0, offsets.len());
    while len > 1 {
        let stride = len.div_ceil(WARP_SIZE);
        let row = low + (warp::lane_id() + 1) * stride;
        let has_begun = row < offsets.len() && offsets.get_or(row, 0) / ENTRIES_PER_PLACE + row <= place;
        (low, len) = (low + warp::ballot(FULL_MASK, has_begun).count_ones() * stride, stride);
    }
    low
}

/// y = A·x, where `y` starts as zeros. What lies outside the matrix or the vector counts as 0.
#[kernel(max_threads = 256, min_blocks = 5)]
pub fn spmv(
    scope: Scope,
    offsets: Slice<u32>,
    indices: Slice<u32>,
    values: Slice<f32>,
    x: Slice<f32>,
    y: SliceMut<f32>,
) {
    let first = (thread::index_1d() / WARP_SIZE).saturating_mul(SPAN);
    let end = first.saturating_add(SPAN);
    let term = move |entry| values.get_or(entry, 0.0) * x.get_or(indices.get_or(entry, 0), 0.0);
    let mut row = row_at(offsets, first) + warp::lane_id();
    loop {
        let (start, stop) = (offsets.get_or(row, u32::MAX), offsets.get_or(row + 1, 0));
        let entry_at = |place: u32| place.saturating_sub(row).saturating_mul(ENTRIES_PER_PLACE);
        let own = start.max(entry_at(first))..stop.min(entry_at(end));
        let (is_empty, is_whole) = (own.is_empty(), own == (start..stop));
        let is_last = warp::any(FULL_MASK, row >= y.len() || stop / ENTRIES_PER_PLACE + row + 1 >= end);
        scope.reduce(own, term, Sum, move |sum| match (is_empty, is_whole) {
            (true, _) => {}
            (false, true) => y.set(row, sum),
            (false, false) => _ = y.at(row).fetch_add(sum, Ordering::Relaxed),
        });
        if is_last {
            break;
        }
        row += WARP_SIZE;
    }
}
