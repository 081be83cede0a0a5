//! `for_each` and `reduce`.

use bytemuck::{Pod, Zeroable};
use dynpar_device::Reduction;
use dynpar_device::atomic::Scalar;
use dynpar_device::prelude::*;

use crate::bump;
use crate::callers::Callers;

/// One call's range, and where its counters begin.
#[derive(Clone, Copy, Pod, Zeroable)]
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

/// The sum, the least and the greatest of each thread's range of `values`.
#[kernel(instances(<u32>, <i32>, <u64>, <i64>, <f32>, <f64>))]
pub fn three_ways<T: Scalar>(scope: Scope, ranges: Slice<[u32; 2]>, values: Slice<T>, out: SliceMut<T>)
where
    Sum: Reduction<T>,
    Min: Reduction<T>,
    Max: Reduction<T>,
{
    let own = thread::index_1d();
    let ([start, end], value) = (ranges.get(own), move |at| values.get(at));
    scope.reduce(start..end, value, Sum, move |sum| out.set(3 * own, sum));
    scope.reduce(start..end, value, Min, move |least| out.set(3 * own + 1, least));
    scope.reduce(start..end, value, Max, move |greatest| out.set(3 * own + 2, greatest));
}

#[derive(Clone, Copy)]
struct Xor;

impl Reduction<u32> for Xor {
    const IDENTITY: u32 = 0;

    fn combine(a: u32, b: u32) -> u32 {
        a ^ b
    }
}

#[kernel]
pub fn own_reduction(scope: Scope, ranges: Slice<[u32; 2]>, values: Slice<u32>, out: SliceMut<u32>) {
    let own = thread::index_1d();
    let [start, end] = ranges.get(own);
    scope.reduce(start..end, move |at| values.get_or(at, 1), Xor, move |bits| out.set(own, bits));
}
