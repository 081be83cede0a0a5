//! `for_each` and `reduce`.

use dynpar_device::prelude::*;
use dynpar_device::{Pod, Zeroable};

use crate::bump;
use crate::callers::Callers;

/// One call's range, and where its counters begin.
#[derive(Clone, Copy, Pod, Zeroable)]
#[bytemuck(crate = "dynpar_device::bytemuck")]
#[repr(C)]
pub struct Span {
    pub start: u32,
    pub end: u32,
    pub first_hit: u32,
}

/// Counts each index once in `hits`, and gives each call `[continuations, sum of (index ^ call)]`.
#[kernel]
pub fn spread(scope: Scope, callers: Callers, spans: Slice<Span>, hits: SliceMut<u32>, sums: SliceMut<u64>) {
    callers.run(
        |call| {
            let span = spans.get(call);
            scope
                .for_each(span.start..span.end, move |at| _ = bump(hits, span.first_hit + (at - span.start)));
        },
        |call| {
            let span = spans.get(call);
            let then = move |sum| {
                sums.at(2 * call).fetch_add(1, Ordering::Relaxed);
                sums.set(2 * call + 1, sum);
            };
            scope.reduce(span.start..span.end, move |at| u64::from(at ^ call), Sum, then);
        },
    );
}

/// The sum of `0..len` by `reduce`, and that of its multiples of 1021 by `for_each`.
#[kernel]
pub fn one_long(scope: Scope, len: u32, sums: SliceMut<u64>) {
    let range = if thread::first() { 0..len } else { 0..0 };
    scope.reduce(range.clone(), u64::from, Sum, move |sum| _ = sums.at(0).fetch_add(sum, Ordering::Relaxed));
    scope.for_each(range, move |at| {
        if at % 1021 == 0 {
            sums.at(1).fetch_add(at.into(), Ordering::Relaxed);
        }
    });
}

/// For each row, for each of its `columns`, sums `0..lens[column % lens.len()]` into one cell.
#[kernel]
pub fn nested(scope: Scope, rows: u32, columns: u32, lens: Slice<u32>, cells: SliceMut<u64>) {
    scope.for_each_nested(0..if thread::first() { rows } else { 0 }, move |scope, row| {
        scope.for_each_nested(0..columns, move |scope, column| {
            let then =
                move |sum: u64| _ = cells.at(row * columns + column).fetch_add(sum + 1, Ordering::Relaxed);
            scope.reduce(0..lens.get(column % lens.len()), u64::from, Sum, then);
        });
    });
}

pub const SITES: u32 = 10;

#[inline(always)]
fn site<const NTH: u32>(scope: Scope, hits: SliceMut<u32>) {
    let len = hits.len() / SITES;
    scope.for_each(0..if thread::first() { len } else { 0 }, move |at| _ = bump(hits, NTH * len + at));
}

#[kernel]
pub fn many_sites(scope: Scope, hits: SliceMut<u32>) {
    macro_rules! sites {
        ($($nth:literal)*) => { $(site::<$nth>(scope, hits);)* };
    }
    sites!(0 1 2 3 4 5 6 7 8 9);
}

/// Adds 1 to every element, and does so again in a tail launch until `rounds` is 0. A round that
/// starts early leaves an element short.
#[kernel]
pub fn in_rounds(scope: Scope, tail_first: bool, round: u32, rounds: u32, data: SliceMut<u32>) {
    let next = move || {
        if thread::first() && round + 1 < rounds {
            launch!(scope, in_rounds<<<2, 32, 0, Tail>>>(tail_first, round + 1, rounds, data));
        }
    };
    if tail_first {
        next();
    }
    let (len, own) = (data.len() / 64, thread::index_1d());
    scope.for_each(own * len..(own + 1) * len, move |at| {
        _ = data.at(at).compare_exchange(round, round + 1, Ordering::Relaxed);
    });
    if !tail_first {
        next();
    }
}
