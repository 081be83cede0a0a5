//! How work moves between the threads of a running grid.

pub mod board;
#[cfg(test)]
mod board_models;
mod cells;
pub mod crowd;
pub mod door;
pub mod gifts;
pub mod offer;
pub mod resident;
pub mod room;
pub mod site;
pub mod stage;
pub mod team;
pub mod totals;
pub mod warp_stage;

use core::any::TypeId;
use core::hash::{Hash, Hasher};

use crate::thread;
use crate::warp::{self, FULL_MASK};

/// A barrier, which also tells whether the block has all its threads. One that panics exits.
#[inline(always)]
#[track_caller]
pub fn sync_whole_block() -> bool {
    thread::sync_threads_count(true) == thread::block_dim_x()
}

/// False once a lane has panicked, and so exited. All lanes that are left must call it.
#[inline(always)]
pub fn is_whole_warp() -> bool {
    warp::ballot(FULL_MASK, true) == FULL_MASK
}

/// A hash of a type, which the compiler works out.
#[inline(always)]
pub fn identity<T: 'static>() -> u64 {
    /// A `TypeId` is a hash already, so its bits need no mixing.
    struct Bits(u64);

    impl Hasher for Bits {
        #[inline(always)]
        fn write(&mut self, bytes: &[u8]) {
            bytes.iter().for_each(|&byte| self.0 = self.0.rotate_left(8) ^ u64::from(byte));
        }

        #[inline(always)]
        fn finish(&self) -> u64 {
            self.0
        }
    }

    let mut bits = Bits(0);
    TypeId::of::<T>().hash(&mut bits);
    bits.finish()
}

/// `first`, `first + stride` and so on, below `end`. `step_by` would count in 64 bits, and divide to find its length.
#[inline(always)]
pub fn strided(first: u32, stride: u32, end: u32) -> impl Iterator<Item = u32> {
    core::iter::successors(Some(first), move |at| at.checked_add(stride)).take_while(move |&at| at < end)
}
