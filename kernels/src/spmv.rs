//! y = A·x, for a sparse matrix whose rows differ widely in length.

use core::ops::Range;

use dynpar_device::prelude::*;
use dynpar_device::warp::WARP_SIZE;

use crate::NAIVE_THRESHOLD;

/// A matrix in compressed sparse row form.
#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
pub struct Csr {
    /// Where each row starts, and where the last one ends.
    pub offsets: Slice<u32>,
    /// The column of each entry.
    pub indices: Slice<u32>,
    /// The value of each entry.
    pub values: Slice<f32>,
}

impl Csr {
    /// Empty past the last row.
    #[inline(always)]
    fn entries_of(self, row: u32) -> Range<u32> {
        self.offsets.get_or(row, 0)..self.offsets.get_or(row.saturating_add(1), 0)
    }

    /// The inner loop of every strategy. What lies outside the matrix or the vector counts as 0.
    #[inline(always)]
    fn term(self, x: Slice<f32>, entry: u32) -> f32 {
        self.values.get_or(entry, 0.0) * x.get_or(self.indices.get_or(entry, 0), 0.0)
    }

    /// The `len` entries from `first`, numbered from 0. This one check stands for those of their terms.
    #[inline(always)]
    fn part(self, first: u32, len: u32) -> Self {
        Self {
            indices: self.indices.slice(first..first + len),
            values: self.values.slice(first..first + len),
            ..self
        }
    }

    #[inline(always)]
    fn four_terms(self, x: Slice<f32>, first: u32, step: u32) -> f32 {
        (self.term(x, first) + self.term(x, first + step))
            + (self.term(x, first + 2 * step) + self.term(x, first + 3 * step))
    }

    /// The sum of every `step`th term from `first`. It takes several at a time, as a C++ compiler does,
    /// so that their loads overlap.
    #[inline(always)]
    fn dot(self, x: Slice<f32>, mut first: u32, end: u32, step: u32) -> f32 {
        let mut sum = 0.0;
        while end.saturating_sub(first) > 7 * step {
            let part = self.part(first, 7 * step + 1);
            sum += part.four_terms(x, 0, step) + part.four_terms(x, 4 * step, step);
            first = first.saturating_add(8 * step);
        }
        if end.saturating_sub(first) > 3 * step {
            sum += self.part(first, 3 * step + 1).four_terms(x, 0, step);
            first = first.saturating_add(4 * step);
        }
        while first < end {
            sum += self.term(x, first);
            first = first.saturating_add(step);
        }
        sum
    }

    /// The same for a whole row.
    #[inline(always)]
    fn dot_alone(self, x: Slice<f32>, Range { start: mut first, end }: Range<u32>) -> f32 {
        let mut sum = 0.0;
        while end.saturating_sub(first) >= 16 {
            let part = self.part(first, 16);
            sum += (part.four_terms(x, 0, 1) + part.four_terms(x, 4, 1))
                + (part.four_terms(x, 8, 1) + part.four_terms(x, 12, 1));
            first += 16;
        }
        sum + self.dot(x, first, end, 1)
    }
}

/// A thread for each row.
#[kernel(max_threads = 256, min_blocks = 4)]
pub fn flat(a: Csr, x: Slice<f32>, y: SliceMut<f32>) {
    let row = thread::index_1d();
    if row < y.len() {
        let entries = a.entries_of(row);
        y.set(row, a.dot_alone(x, entries));
    }
}

/// A warp for each row.
#[kernel(max_threads = 256, min_blocks = 8)]
pub fn flat_warp(a: Csr, x: Slice<f32>, y: SliceMut<f32>) {
    let row =
        thread::block_idx_x() * (thread::block_dim_x() / WARP_SIZE) + thread::thread_idx_x() / WARP_SIZE;
    let entries = a.entries_of(row);
    let sum =
        warp::reduce(a.dot(x, entries.start.saturating_add(warp::lane_id()), entries.end, WARP_SIZE), Sum);
    if row < y.len() && warp::lane_id() == 0 {
        y.set(row, sum);
    }
}

/// A thread for each row, which launches a child grid if the row is long.
#[kernel]
pub fn naive(scope: Scope, a: Csr, x: Slice<f32>, y: SliceMut<f32>) {
    let row = thread::index_1d();
    if row >= y.len() {
        return;
    }
    let entries = a.entries_of(row);
    let len = entries.len() as u32;
    if len <= NAIVE_THRESHOLD {
        y.set(row, a.dot_alone(x, entries));
    } else {
        y.set(row, 0.0);
        launch!(scope, naive_row<<<len.div_ceil(512), 128, 0, FireAndForget>>>(a, x, y, row));
    }
}

#[kernel]
fn naive_row(a: Csr, x: Slice<f32>, y: SliceMut<f32>, row: u32) {
    let (entries, threads) = (a.entries_of(row), thread::grid_dim_x() * thread::block_dim_x());
    let sum =
        warp::reduce(a.dot(x, entries.start.saturating_add(thread::index_1d()), entries.end, threads), Sum);
    if warp::lane_id() == 0 {
        y.at(row).fetch_add(sum, Ordering::Relaxed);
    }
}

/// A thread for each row, which leaves the row to the scheduler.
// Left to itself, ptxas saves registers at the cost of overlapping loads.
#[kernel(max_threads = 256, min_blocks = 5)]
pub fn dynamic(scope: Scope, a: Csr, x: Slice<f32>, y: SliceMut<f32>) {
    let row = thread::index_1d();
    if row < y.len() {
        scope.reduce(a.entries_of(row), move |entry| a.term(x, entry), Sum, move |sum| y.set(row, sum));
    }
}
