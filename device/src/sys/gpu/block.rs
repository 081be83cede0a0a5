//! The barrier, the vote, the shuffle and the shared arrays, which both compilers take in the same form.
//!
//! `cuda_std` has none that would serve: its barrier needs whole warps to arrive together, its vote is an `asm!`
//! that LLVM may copy into branches, its shuffle takes no clamp, and its dynamic shared array has a fixed size.

use core::arch::{asm, global_asm};
use core::mem::MaybeUninit;

// Intrinsics, not `asm!`: LLVM knows that it must not duplicate or move these.
#[allow(improper_ctypes)]
unsafe extern "C" {
    #[link_name = "llvm.nvvm.barrier.sync"]
    fn nvvm_barrier(id: u32);
    #[link_name = "llvm.nvvm.vote.ballot.sync"]
    fn nvvm_ballot(mask: u32, predicate: bool) -> u32;
    #[link_name = "llvm.nvvm.shfl.sync.idx.i32"]
    fn nvvm_shuffle(mask: u32, value: MaybeUninit<u32>, source: u32, last_lane: u32) -> MaybeUninit<u32>;
    #[link_name = "llvm.nvvm.shfl.sync.bfly.i32"]
    fn nvvm_shuffle_xor(mask: u32, value: MaybeUninit<u32>, bits: u32, last_lane: u32) -> MaybeUninit<u32>;
    #[link_name = "llvm.nvvm.shfl.sync.up.i32"]
    fn nvvm_shuffle_up(mask: u32, value: MaybeUninit<u32>, delta: u32, first_lane: u32) -> MaybeUninit<u32>;
}

macro_rules! intrinsics {
    ($($name:ident($($arg:ident: $ty:ty),*) $(-> $result:ty)? = $call:expr;)*) => {$(
        #[inline(always)]
        pub fn $name($($arg: $ty),*) $(-> $result)? {
            // SAFETY: none of these touches memory, and a mask always holds the caller's lane.
            unsafe { $call }
        }
    )*};
}
pub(super) use intrinsics;

intrinsics! {
    barrier() = nvvm_barrier(0);
    ballot(mask: u32, predicate: bool) -> u32 = nvvm_ballot(mask, predicate);
    shuffle_word(mask: u32, value: MaybeUninit<u32>, source: u32, clamp: u32) -> MaybeUninit<u32> = nvvm_shuffle(mask, value, source, clamp);
    shuffle_word_xor(mask: u32, value: MaybeUninit<u32>, bits: u32) -> MaybeUninit<u32> = nvvm_shuffle_xor(mask, value, bits, 31);
    shuffle_word_up(mask: u32, value: MaybeUninit<u32>, delta: u32) -> MaybeUninit<u32> = nvvm_shuffle_up(mask, value, delta, 0);
}

global_asm!(".shared .align 16 .b8 dynpar_context[128];", ".extern .shared .align 16 .b8 dynpar_dynamic[];");

macro_rules! shared_symbols {
    ($($name:ident = $text:literal;)*) => {$(
        #[inline(always)]
        pub fn $name() -> *mut u8 {
            let address;
            // SAFETY: it takes the address of an array declared above.
            unsafe { asm!($text, out(reg64) address, options(pure, nomem, nostack)) };
            address
        }
    )*};
}
shared_symbols! {
    context = "mov.u64 {}, dynpar_context;";
    dynamic_shared_base = "mov.u64 {}, dynpar_dynamic;";
}
