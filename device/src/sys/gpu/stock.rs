//! What depends on the compiler, for stock rustc.

#![allow(unexpected_cfgs, reason = "only Rust-CUDA knows its target features")]

use super::block::intrinsics;

#[cfg(target_feature = "compute_50")]
compile_error!("Rust-CUDA is compiling this crate: turn on the `rust-cuda` feature of dynpar-device");

// Intrinsics, not `asm!`: LLVM knows that it must not duplicate or move these.
unsafe extern "C" {
    /// The form without `aligned`, which would need all threads of a warp, and some may have exited.
    #[link_name = "llvm.nvvm.barrier.cta.red.popc.all"]
    fn nvvm_barrier_count(id: u32, predicate: bool) -> u32;
    #[link_name = "llvm.nvvm.bar.warp.sync"]
    fn nvvm_sync_warp(mask: u32);
    #[link_name = "llvm.nvvm.activemask"]
    fn nvvm_active_mask() -> u32;
    #[link_name = "llvm.is.constant.i1"]
    safe fn is_constant(value: bool) -> bool;
}

/// True only if the compiler has found `flag` to be false whenever the program gets here.
#[inline(always)]
pub fn is_never(flag: bool) -> bool {
    is_constant(flag) && !flag
}

/// True only if the compiler has found that no code, before this call or after, keeps or looks at the address of
/// `local`, a variable of the calling function. Then nothing can tell whether its value has moved.
///
/// It asks whether an address from nowhere is that one. A compiler may answer ahead of time only if the program
/// has no way to learn the true address.
#[inline(always)]
pub fn is_unobserved<T>(local: *const T) -> bool {
    let unknown: *const T;
    // SAFETY: it only sets a register.
    unsafe { core::arch::asm!("mov.u64 {}, 0;", out(reg64) unknown, options(pure, nomem, nostack)) };
    is_never(local == unknown)
}

/// A loop over `0..count`, a constant, which LLVM unrolls by itself.
macro_rules! unrolled {
    ($count:expr, |$at:ident| $body:block) => {
        for $at in 0..$count $body
    };
}
pub(super) use unrolled;

macro_rules! coordinates {
    ($($name:ident = $register:literal;)*) => {$(
        #[inline(always)]
        pub fn $name() -> [u32; 3] {
            unsafe extern "C" {
                #[link_name = concat!("llvm.nvvm.read.ptx.sreg.", $register, ".x")]
                safe fn x() -> u32;
                #[link_name = concat!("llvm.nvvm.read.ptx.sreg.", $register, ".y")]
                safe fn y() -> u32;
                #[link_name = concat!("llvm.nvvm.read.ptx.sreg.", $register, ".z")]
                safe fn z() -> u32;
            }
            [x(), y(), z()]
        }
    )*};
}
coordinates! {
    thread_idx = "tid";
    block_idx = "ctaid";
    block_dim = "ntid";
    grid_dim = "nctaid";
}

intrinsics! {
    barrier_count(predicate: bool) -> u32 = nvvm_barrier_count(0, predicate);
    sync_warp(mask: u32) = nvvm_sync_warp(mask);
    active_mask(_instance: usize) -> u32 = nvvm_active_mask();
}

// The device heap, which the driver supplies.
unsafe extern "C" {
    pub safe fn malloc(bytes: usize) -> *mut u8;
    pub fn free(block: *mut u8);
}
