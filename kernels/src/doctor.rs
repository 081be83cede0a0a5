//! A trial for each known fault of the compilers that stand between Rust and a GPU.
//!
//! Each is a function of four numbers, which the host also calls itself.

use dynpar_device::prelude::*;

/// The trials, in the order of [`outcomes`].
pub const TRIALS: [&str; 8] = [
    "`max` of negated integers",
    "`min` and `abs` of negated integers",
    "`abs` of the least `i16`",
    "two lookups whose offsets depend on one comparison",
    "two lookups at a narrow index that wraps",
    "`%` on floats",
    "casts between floats and 128-bit integers",
    "a compare-and-swap at a large offset",
];

/// Numbers for which each fault shows.
pub const INPUTS: [i32; 4] = [5, 100, 7, 126];

static TABLE: [i32; 256] = {
    let (mut table, mut at) = ([0; 256], 0);
    while at < table.len() {
        table[at] = (at * at) as i32;
        at += 1;
    }
    table
};

/// The element that the last trial swaps. ptxas 13.4 would go 8 MiB lower, which the buffer must hold too.
pub const FAR: u32 = 1_200_000;

/// Where the view of that trial starts in its buffer.
pub const MARGIN: u32 = 2 << 20;

/// The result of each trial. `far` is what the last one found at [`FAR`].
#[inline(always)]
pub fn outcomes([a, b, c, d]: [i32; 4], far: i32) -> [i32; TRIALS.len()] {
    let (table, is_less) = (core::hint::black_box(&TABLE), a < b);
    let at = |index: i8| table[(index as isize + 128) as usize];
    [
        (-a).max(-b).max(-c).max(-d),
        (-a).min(-b).min(-c) * 1000 + (a - b).abs().max(c).max(a),
        f32::from((((d as i16) << 14).wrapping_abs()) as u16) as i32,
        table[3 - usize::from(is_less)] * 1000 + table[7 - usize::from(!is_less)],
        at(d as i8) ^ at((d as i8).wrapping_add(5)),
        ((b as f32 * 1e7) % c as f32) as i32,
        wide_casts(a),
        far,
    ]
}

#[inline(always)]
fn wide_casts(number: i32) -> i32 {
    (((i128::from(number) << 100) as f64 * 1.5) as i128 >> 99) as i32
}

/// One thread runs all trials.
#[kernel]
pub fn trials(inputs: Slice<[i32; 4]>, cells: SliceMut<i32>, results: SliceMut<[i32; TRIALS.len()]>) {
    cells.set(FAR, 1);
    let far = cells.at(FAR).compare_exchange(1, 2, Ordering::Relaxed).unwrap_or_else(|found| found);
    results.set(0, outcomes(inputs.get(0), far));
}
