//! Long ranges among many short ones.

use dynpar_device::prelude::*;

/// Every `every`th thread counts `long` indices, and the others 3. A body panics at the index `fatal`.
#[kernel]
pub fn few_long(scope: Scope, every: u32, long: u32, fatal: u32, counts: SliceMut<u32>) {
    let own = thread::index_1d();
    let one = move |at| {
        crate::panic_unless(at != fatal);
        1
    };
    scope.reduce(0..if own % every == 5 { long } else { 3 }, one, Sum, move |count| counts.set(own, count));
}

/// Only the last thread has a range, and its closure is too large for an offer.
#[kernel]
pub fn large_closure(scope: Scope, table: [u32; 400], len: u32, sums: SliceMut<u32>) {
    let own = thread::index_1d();
    let len = if own == sums.len() - 1 { len } else { 0 };
    scope.reduce(0..len, move |at| table[at as usize % 400], Sum, move |sum| sums.set(own, sum));
}

/// The first thread counts each index in a nested loop, whose closure may be too large for an offer.
#[kernel]
pub fn nested_counts(scope: Scope, is_large: bool, table: [u32; 400], hits: SliceMut<u32>) {
    let range = 0..if thread::first() { hits.len() } else { 0 };
    let hit = move |at, count| _ = hits.at(at).fetch_add(count, Ordering::Relaxed);
    match is_large {
        true => scope.for_each_nested(range, move |_, at| hit(at, table[at as usize % 400])),
        false => scope.for_each_nested(range, move |_, at| hit(at, 1)),
    }
}

/// Each thread has a short nested range, between its two `starts`, and marks each index with its own number.
#[kernel]
pub fn short_nested(scope: Scope, starts: Slice<u32>, marks: SliceMut<u32>) {
    let own = thread::index_1d();
    let mark = move |_, at| _ = marks.at(at).fetch_add(own + 1, Ordering::Relaxed);
    scope.for_each_nested(starts.get(own)..starts.get(own + 1), mark);
}

/// Each thread adds up `len` tenths, and the last `last_len`. With `skips`, no warp is whole.
#[kernel]
pub fn tenths(scope: Scope, skips: bool, len: u32, last_len: u32, sums: SliceMut<f32>) {
    let own = thread::index_1d();
    if !(skips && own.is_multiple_of(32)) {
        let len = if own == sums.len() - 1 { last_len } else { len };
        scope.reduce(0..len, |_| 0.1, Sum, move |sum| sums.set(own, sum));
    }
}

/// The same from a child grid of one thread for each sum.
#[kernel]
pub fn tenths_in_children(scope: Scope, len: u32, sums: SliceMut<f32>) {
    let own = thread::index_1d();
    launch!(scope, tenths<<<1, 1, 0, FireAndForget>>>(false, 0, len, sums.slice(own..own + 1)));
}
