//! Where a thread stands in its grid, and its block's barrier.

use crate::abi::Dim3;
#[cfg(not(target_arch = "nvptx64"))]
use crate::sys::check;
use crate::sys::{self, on_cpu};

macro_rules! indices {
    ($($what:literal, $whole:ident: $x:ident $y:ident $z:ident;)*) => {$(
        #[doc = concat!($what, ".")]
        #[inline(always)]
        #[track_caller]
        pub fn $whole() -> Dim3 {
            on_cpu!(check::thread_index(););
            let [x, y, z] = sys::$whole();
            Dim3::new(x, y, z)
        }
        indices!(@part $what, $whole, $x x, $y y, $z z);
    )*};
    (@part $what:literal, $whole:ident, $($name:ident $part:ident),*) => {$(
        #[doc = concat!($what, ", in ", stringify!($part), ".")]
        #[inline(always)]
        #[track_caller]
        pub fn $name() -> u32 {
            $whole().$part
        }
    )*};
}
indices! {
    "The thread's index in its block", thread_idx: thread_idx_x thread_idx_y thread_idx_z;
    "The block's index in its grid", block_idx: block_idx_x block_idx_y block_idx_z;
    "The threads in a block", block_dim: block_dim_x block_dim_y block_dim_z;
    "The blocks in the grid", grid_dim: grid_dim_x grid_dim_y grid_dim_z;
}

/// The thread's index in the whole grid, in x. It wraps past 2³² threads.
#[inline(always)]
#[track_caller]
pub fn index_1d() -> u32 {
    block_idx_x().wrapping_mul(block_dim_x()).wrapping_add(thread_idx_x())
}

/// The thread's index in the whole grid, in x and y.
#[inline(always)]
#[track_caller]
pub fn index_2d() -> (u32, u32) {
    (index_1d(), block_idx_y() * block_dim_y() + thread_idx_y())
}

/// The thread's index in the whole grid, in x, y and z.
#[inline(always)]
#[track_caller]
pub fn index_3d() -> Dim3 {
    let (x, y) = index_2d();
    Dim3::new(x, y, block_idx_z() * block_dim_z() + thread_idx_z())
}

/// The thread's number in its block, counting x first. Each 32 in a row are a warp.
#[inline(always)]
#[track_caller]
pub fn rank_in_block() -> u32 {
    (thread_idx_z() * block_dim_y() + thread_idx_y()) * block_dim_x() + thread_idx_x()
}

/// The threads in a block, over all three dimensions.
#[inline(always)]
#[track_caller]
pub fn block_threads() -> u32 {
    block_dim_x() * block_dim_y() * block_dim_z()
}

/// Whether this is the first thread of its block.
#[inline(always)]
#[track_caller]
pub fn first_in_block() -> bool {
    thread_idx_x() | thread_idx_y() | thread_idx_z() == 0
}

/// Whether this is the first thread of the whole grid.
#[inline(always)]
#[track_caller]
pub fn first() -> bool {
    first_in_block() && block_idx_x() | block_idx_y() | block_idx_z() == 0
}

/// Waits for the block's other threads, and makes their earlier writes visible.
///
/// Every thread that has not returned must call it from the same place.
#[inline(always)]
#[track_caller]
pub fn sync_threads() {
    on_cpu!(let _arrival = check::barrier(check::Party::Block););
    sys::barrier();
}

/// [`sync_threads`], which also counts the threads whose `predicate` holds.
#[inline(always)]
#[track_caller]
pub fn sync_threads_count(predicate: bool) -> u32 {
    on_cpu!(let _arrival = check::barrier(check::Party::Block););
    sys::barrier_count(predicate)
}

/// [`sync_threads`], which also tells whether `predicate` holds in every thread that calls.
#[inline(always)]
#[track_caller]
pub fn sync_threads_and(predicate: bool) -> bool {
    sync_threads_count(!predicate) == 0
}

/// [`sync_threads`], which also tells whether `predicate` holds in any thread.
#[inline(always)]
#[track_caller]
pub fn sync_threads_or(predicate: bool) -> bool {
    sync_threads_count(predicate) != 0
}

/// A sequentially consistent fence among the threads of the block.
#[inline(always)]
pub fn block_fence() {
    on_cpu!(check::fence(check::Reach::Block););
    sys::fence::<true>(true);
}

/// A sequentially consistent fence among all threads of the device.
#[inline(always)]
pub fn device_fence() {
    on_cpu!(check::fence(check::Reach::Device););
    sys::fence::<false>(true);
}
