//! The kernels that `loop-costs` times. Each is written as a user would write it, with no tuning.

#![no_std]

pub mod recursion;

use dynpar_device::Reducer;
use dynpar_device::prelude::*;

/// A thread adds up each row of `len` values.
#[kernel]
pub fn flat_rows(len: u32, values: Slice<f32>, sums: SliceMut<f32>) {
    let row = thread::index_1d();
    if row < sums.len() {
        sums.set(row, (row * len..(row + 1) * len).map(|at| values.get_or(at, 0.0)).sum());
    }
}

/// The same with `reduce`.
#[kernel]
pub fn short_rows(scope: Scope, len: u32, values: Slice<f32>, sums: SliceMut<f32>) {
    let row = thread::index_1d();
    if row < sums.len() {
        let value = move |at| values.get_or(at, 0.0);
        scope.reduce(row * len..(row + 1) * len, value, Sum, move |sum| sums.set(row, sum));
    }
}

/// Each row has the first `len` values, and the last has all. With `skips`, no warp is whole.
#[kernel]
pub fn last_row_long(scope: Scope, skips: bool, len: u32, values: Slice<f32>, sums: SliceMut<f32>) {
    let row = thread::index_1d();
    if row < sums.len() && !(skips && row.is_multiple_of(32)) {
        let end = if row == sums.len() - 1 { values.len() } else { len };
        scope.reduce(0..end, move |at| values.get_or(at, 0.0), Sum, move |sum| sums.set(row, sum));
    }
}

/// The same from a child grid, so that the launch has a queue for grids that find no slot.
#[kernel]
pub fn rows_in_child(scope: Scope, skips: bool, len: u32, values: Slice<f32>, sums: SliceMut<f32>) {
    let blocks = sums.len().div_ceil(256);
    launch!(scope, last_row_long<<<blocks, 256, 0, FireAndForget>>>(skips, len, values, sums));
}

#[kernel]
fn sum_all(scope: Scope, item: u32, values: Slice<f32>, sums: SliceMut<f32>) {
    scope.reduce(0..values.len(), move |at| values.get_or(at, 0.0), Sum, move |sum| sums.set(item, sum));
}

/// A child grid of one thread for each sum of all the values.
#[kernel]
pub fn children(scope: Scope, values: Slice<f32>, sums: SliceMut<f32>) {
    let item = thread::index_1d();
    if item < sums.len() {
        launch!(scope, sum_all<<<1, 1, 0, FireAndForget>>>(item, values, sums));
    }
}

/// One thread makes each sum of all the values, up to nine, from a call of its own.
#[kernel]
pub fn sites(scope: Scope, values: Slice<f32>, sums: SliceMut<f32>) {
    macro_rules! sites {
        ($($nth:literal)*) => {$(
            if $nth < sums.len() {
                scope.reduce(0..values.len(), move |at| values.get_or(at, 0.0), Sum, move |sum| sums.set($nth, sum));
            }
        )*};
    }
    sites!(0 1 2 3 4 5 6 7 8);
}

/// The pull of one point on another, and the square of their distance.
#[inline(always)]
fn pull(points: Slice<[f32; 4]>, on: u32, from: u32) -> ([f32; 3], f32) {
    let (here, there) = (points.get_or(on, [0.0; 4]), points.get_or(from, [0.0; 4]));
    let way = [0, 1, 2].map(|axis| there[axis] - here[axis]);
    let squared = way.iter().map(|way| way * way).sum::<f32>();
    let strength = there[3] * math::exp(-squared) / ((squared + 0.01) * math::sqrt(squared + 0.01));
    (way.map(|way| way * strength), if on == from { f32::INFINITY } else { squared })
}

/// The force on each point and its nearest neighbour, in one pass.
#[kernel]
pub fn one_pass(scope: Scope, points: Slice<[f32; 4]>, forces: SliceMut<f32>, nearest: SliceMut<u32>) {
    let on = thread::index_1d();
    let both = move |from| {
        let (force, squared) = pull(points, on, from);
        (force, (squared, from))
    };
    scope.reduce(0..points.len(), both, (Sum, ArgMin), move |(force, (_, from))| {
        (0..3).for_each(|axis| forces.set(3 * on + axis, force[axis as usize]));
        nearest.set(on, from);
    });
}

/// The same in four passes of one number each.
#[kernel]
pub fn four_passes(scope: Scope, points: Slice<[f32; 4]>, forces: SliceMut<f32>, nearest: SliceMut<u32>) {
    let (on, all) = (thread::index_1d(), 0..points.len());
    macro_rules! axes {
        ($($axis:literal)*) => {$(
            let along = move |from| pull(points, on, from).0[$axis];
            scope.reduce(all.clone(), along, Sum, move |force| forces.set(3 * on + $axis, force));
        )*};
    }
    axes!(0 1 2);
    let packed = move |from| u64::from(pull(points, on, from).1.to_bits()) << 32 | u64::from(from);
    scope.reduce(all, packed, Min, move |packed: u64| nearest.set(on, packed as u32));
}

/// A sparse matrix, and the vector to multiply it by.
#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
pub struct Product {
    /// Where each row starts, and where the last one ends.
    pub offsets: Slice<u32>,
    /// The column of each entry.
    pub indices: Slice<u32>,
    /// The value of each entry.
    pub values: Slice<f32>,
    /// The vector.
    pub x: Slice<f32>,
}

#[inline(always)]
fn multiply(scope: Scope, product: Product, y: SliceMut<f32>, sum: impl Reducer<f32>) {
    let (Product { offsets, indices, values, x }, row) = (product, thread::index_1d());
    if row < y.len() {
        let term = move |entry| values.get_or(entry, 0.0) * x.get_or(indices.get_or(entry, 0), 0.0);
        scope.reduce(offsets.get(row)..offsets.get(row + 1), term, sum, move |sum| y.set(row, sum));
    }
}

/// SpMV with [`Sum`].
#[kernel]
pub fn ordinary(scope: Scope, product: Product, y: SliceMut<f32>) {
    multiply(scope, product, y, Sum);
}

/// SpMV with [`ReproducibleSum`].
#[kernel]
pub fn reproducible(scope: Scope, product: Product, y: SliceMut<f32>) {
    multiply(scope, product, y, ReproducibleSum);
}
