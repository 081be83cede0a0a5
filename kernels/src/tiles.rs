//! What the workloads that rearrange an array share: its copies, and moving a tile of it in a block.

use core::ops::Range;

use bytemuck::{Pod, Zeroable};
use dynpar_device::prelude::*;

/// The threads that work on a tile.
pub const THREADS: u32 = 256;

/// An array on its way from `input` to `result`, back and forth through `spare`. All are as long.
#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
pub struct Copies<T: Pod> {
    /// It is only read.
    pub input: SliceMut<T>,
    /// Where everything ends.
    pub result: SliceMut<T>,
    /// Scratch.
    pub spare: SliceMut<T>,
}

/// One of the [`Copies`]. It is no enum, since a task must be `Pod`.
#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable, KernelArg)]
#[repr(C)]
pub(crate) struct Side(u32);

impl Side {
    pub const RESULT: Self = Self(0);
    pub const SPARE: Self = Self(1);
    pub const INPUT: Self = Self(2);
    /// For elements that are known without being stored.
    pub const NOWHERE: Self = Self(3);

    /// Where the elements go from here.
    #[inline(always)]
    pub fn next(self) -> Self {
        if self == Self::RESULT { Self::SPARE } else { Self::RESULT }
    }
}

impl<T: Pod> Copies<T> {
    #[inline(always)]
    pub(crate) fn on(self, side: Side) -> SliceMut<T> {
        match side {
            Side::RESULT => self.result,
            Side::SPARE => self.spare,
            _ => self.input,
        }
    }
}

/// The `nth` tile of the `len` elements from `start`.
#[inline(always)]
pub(crate) fn tile_range(start: u32, len: u32, nth: u32, tile_len: u32) -> Range<u32> {
    let skipped = nth * tile_len;
    start + skipped..start + skipped + tile_len.min(len - skipped)
}

/// Runs `$body` for each `$n` below `$count`, which is at most 16. An array stays in registers only
/// if every index is a constant, and the compiler does not unroll a long body by itself.
macro_rules! unrolled {
    ($n:ident in $count:expr => $body:expr) => {
        unrolled!(@each $n, $count, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    (@each $n:ident, $count:expr, $body:expr, $($value:literal)*) => {{
        $(
            #[allow(unused_assignments, reason = "the last copy has no next one to read them")]
            if let Some($n) = $crate::tiles::below($value, $count) {
                $body;
            }
        )*
    }};
}
pub(crate) use unrolled;

#[inline(always)]
pub(crate) fn below(n: usize, count: usize) -> Option<usize> {
    if n < count { Some(n) } else { None }
}

/// The position in a tile of this thread's `nth` element. Neighbouring threads get neighbours.
#[inline(always)]
pub(crate) fn striped(nth: usize) -> u32 {
    nth as u32 * THREADS + thread::thread_idx_x() % THREADS
}

/// This thread's elements of `tile`, with `padding` past its end. The loads overlap.
#[inline(always)]
pub(crate) fn load<T: Pod, const N: usize>(tile: SliceMut<T>, padding: T) -> [T; N] {
    let mut elements = [padding; N];
    unrolled!(n in N => if striped(n) < tile.len() {
        elements[n] = tile.get(striped(n));
    });
    elements
}

/// This thread's share of `0..len`, among [`THREADS`].
#[inline(always)]
pub(crate) fn block_share(len: u32) -> impl Iterator<Item = u32> {
    // `step_by` counts in 64 bits, and divides to find its length.
    core::iter::successors(Some(thread::thread_idx_x()), |at| at.checked_add(THREADS))
        .take_while(move |&at| at < len)
}

/// Takes `count` places from `cursor[0]` for each thread, with one atomic for the block, and gives the
/// first. A whole block calls it.
#[inline(always)]
pub(crate) fn reserve(cursor: SliceMut<u32>, count: u32) -> u32 {
    let first = shared_array![u32; 1];
    let (before, total) = block::exclusive_scan(count, Sum);
    if thread::first_in_block() && total > 0 {
        first.set(0, cursor.at(0).fetch_add(total, Ordering::Relaxed));
    }
    thread::sync_threads();
    first.get(0).wrapping_add(before)
}
