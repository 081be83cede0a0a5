//! What depends on the compiler, for Rust-CUDA. `cuda_std` supplies the panic handler and the heap.

#![allow(unexpected_cfgs, reason = "only Rust-CUDA knows its target features")]

use cuda_std::{thread, warp};

use super::block::intrinsics;

#[cfg(not(target_feature = "compute_50"))]
compile_error!("the `rust-cuda` feature needs Rust-CUDA's compiler: turn it on for dynpar-build too");

#[allow(unused_unsafe, reason = "some of these are safe in `cuda_std`")]
mod primitives {
    use super::*;

    intrinsics! {
        thread_idx() -> [u32; 3] = thread::thread_idx().to_array();
        block_idx() -> [u32; 3] = thread::block_idx().to_array();
        block_dim() -> [u32; 3] = thread::block_dim().to_array();
        grid_dim() -> [u32; 3] = thread::grid_dim().to_array();
        barrier_count(predicate: bool) -> u32 = thread::sync_threads_count(predicate.into());
        sync_warp(mask: u32) = warp::sync_warp(mask);
        active_mask(_instance: usize) -> u32 = warp::activemask();
    }
}
pub use primitives::*;

#[inline(always)]
pub fn is_never(_: bool) -> bool {
    false
}

#[inline(always)]
pub fn is_unobserved<T>(_: *const T) -> bool {
    false
}

/// A loop over `0..count`, a constant. NVVM leaves a loop of shuffles rolled, and so keeps their words on the stack.
macro_rules! unrolled {
    ($count:expr, |$at:ident| $body:block) => {
        unrolled!($count, |$at| $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);
        for $at in 32..$count $body
    };
    ($count:expr, |$at:ident| $body:block, $($nth:literal)*) => {$(
        if const { $nth < $count } {
            let $at = $nth;
            $body
        }
    )*};
}
pub(super) use unrolled;

/// Every allocation calls this, and Rust-CUDA only declares it. It yields to a crate's own copy.
#[rustc_std_internal_symbol]
#[linkage = "weak"]
fn __rust_no_alloc_shim_is_unstable_v2() {}
