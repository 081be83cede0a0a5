//! Kernels that launch themselves.

use dynpar_device::Pod;
use dynpar_device::prelude::*;

use crate::bump;

crate::choice! {
    Recursion { Nested, Ordered, Tail }
}

/// Each thread launches one grid like its own, until `left` is 0. `seen` is the grids and the depth.
#[kernel]
pub fn recurse(scope: Scope, how: Recursion, left: u32, seen: SliceMut<u32>) {
    if thread::first() {
        bump(seen, 0);
        seen.at(1).fetch_max(scope.depth(), Ordering::Relaxed);
    }
    let grid = Grid::new(1, thread::block_dim_x());
    match how {
        _ if left == 0 => {}
        Recursion::Nested => scope.launch::<recurse>(grid, FireAndForget, (how, left - 1, seen)),
        Recursion::Ordered => scope.launch::<recurse>(grid, BlockStream, (how, left - 1, seen)),
        Recursion::Tail => scope.launch::<recurse>(grid, Tail, (how, left - 1, seen)),
    }
}

/// Reverses `data` by halves, in parts of at most `LEAF` pairs.
#[kernel(instances(<u8, 4>, <[f64; 3], 16>))]
pub fn reverse<T: Pod, const LEAF: u32>(scope: Scope, data: SliceMut<T>, start: u32, end: u32) {
    if end - start > LEAF {
        let middle = start.midpoint(end);
        launch!(scope, reverse::<T, LEAF><<<1, 1, 0, FireAndForget>>>(data, start, middle));
        launch!(scope, reverse::<T, LEAF><<<1, 1, 0, Tail>>>(data, middle, end));
    } else {
        launch!(scope, swap_ends::<T><<<1, end - start, 0, BlockStream>>>(data, start));
    }
}

#[kernel]
fn swap_ends<T: Pod>(data: SliceMut<T>, start: u32) {
    let (low, high) = (start + thread::index_1d(), data.len() - 1 - start - thread::index_1d());
    let (first, last) = (data.get(low), data.get(high));
    data.set(low, last);
    data.set(high, first);
}

/// Writes the Collatz sequence from `value`, with `odd` for the other half of the steps.
#[kernel]
pub fn even(scope: Scope, value: u32, log: SliceMut<u32>) {
    log.set(1 + bump(log, 0), value);
    match value / 2 {
        1 => {}
        half if half % 2 == 1 => launch!(scope, odd<<<1, 1, 0, FireAndForget>>>(half, log)),
        half => launch!(scope, even<<<1, 1, 0, Tail>>>(half, log)),
    }
}

#[kernel]
fn odd(scope: Scope, value: u32, log: SliceMut<u32>) {
    log.set(1 + bump(log, 0), value);
    launch!(scope, even<<<1, 1, 0, Tail>>>(3 * value + 1, log));
}
