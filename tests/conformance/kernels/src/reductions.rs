//! Reductions of every kind of value.

use dynpar_device::Reduction;
use dynpar_device::atomic::Scalar;
use dynpar_device::prelude::*;
use dynpar_device::{Pod, Zeroable};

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

/// A value whose size is not a multiple of a word.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[bytemuck(crate = "dynpar_device::bytemuck")]
#[repr(C)]
pub struct Colour(pub [u8; 3]);

impl Reduction<Colour> for Max {
    const IDENTITY: Colour = Colour([0; 3]);

    fn combine(a: Colour, b: Colour) -> Colour {
        Colour([0, 1, 2].map(|channel| a.0[channel].max(b.0[channel])))
    }
}

/// What [`SURVEY`] makes of some [`item`]s.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[bytemuck(crate = "dynpar_device::bytemuck")]
#[repr(C)]
pub struct Survey {
    pub sum: [i32; 3],
    pub least_at: u32,
    pub greatest_at: u32,
    pub brightest: [u32; 3],
}

pub type Item = ([i32; 3], (f32, u32), (u32, u32), Colour);

const SURVEY: (Sum, ArgMin, ArgMax, Max) = (Sum, ArgMin, ArgMax, Max);

/// Many items tie for the least and for the greatest.
#[inline(always)]
pub fn item(value: u32, at: u32) -> Item {
    let [r, g, b, _] = value.to_le_bytes();
    ([value as i32, -1, at as i32], (f32::from(r % 50), at), (value % 77, at), Colour([r % 200, g, b / 3]))
}

#[inline(always)]
fn survey((sum, (_, least_at), (_, greatest_at), Colour(brightest)): Item) -> Survey {
    Survey { sum, least_at, greatest_at, brightest: brightest.map(u32::from) }
}

#[kernel]
pub fn survey_ranges(scope: Scope, ranges: Slice<[u32; 2]>, values: Slice<u32>, out: SliceMut<Survey>) {
    let own = thread::index_1d();
    let [start, end] = ranges.get(own);
    scope.reduce(
        start..end,
        move |at| item(values.get(at), at),
        SURVEY,
        move |all| out.set(own, survey(all)),
    );
}

/// Each thread surveys its warp's values, those of its warp up to its own, and its block's.
#[kernel]
pub fn survey_threads(values: Slice<u32>, out: SliceMut<Survey>) {
    let own = thread::index_1d();
    let item = item(values.get(own), own);
    out.set(3 * own, survey(warp::reduce(item, SURVEY)));
    out.set(3 * own + 1, survey(warp::inclusive_scan(item, SURVEY)));
    out.set(3 * own + 2, survey(block::reduce(item, SURVEY)));
}

#[kernel]
pub fn reproducibly(scope: Scope, ranges: Slice<[u32; 2]>, values: Slice<f32>, out: SliceMut<[f64; 2]>) {
    let own = thread::index_1d();
    let [start, end] = ranges.get(own);
    let both = move |at| (values.get(at), f64::from(values.get(at)) / 3.0);
    let then = move |(single, double)| out.set(own, [f64::from(single), double]);
    scope.reduce(start..end, both, (ReproducibleSum, ReproducibleSum), then);
}
