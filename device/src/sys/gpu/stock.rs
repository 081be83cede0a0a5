//! What depends on the compiler, for stock rustc.

#![allow(unexpected_cfgs, reason = "only Rust-CUDA knows its target features")]

use core::alloc::{GlobalAlloc, Layout};
use core::arch::nvptx;

use super::block::intrinsics;

#[cfg(target_feature = "compute_50")]
compile_error!("Rust-CUDA is compiling this crate: turn on the `rust-cuda` feature of dynpar-device");

/// Defines a kernel's entry and gives its address.
#[doc(hidden)]
#[macro_export]
macro_rules! __entry {
    (
        attrs: [$($attr:tt)*], generics: [$($generics:tt)*], where: [$($bounds:tt)*],
        turbofish: [$($turbofish:tt)*], kernel: $kernel:ty, marker: $marker:literal
    ) => {{
        $($attr)*
        #[allow(improper_ctypes_definitions)]
        unsafe extern "ptx-kernel" fn entry<$($generics)*>(params: $crate::abi::ParamsOf<$kernel>) where $($bounds)* {
            // SAFETY: the `asm!` is a comment for the builder, and a launcher passes the parameter
            // of the kernel that it names.
            unsafe {
                ::core::arch::asm!($marker, options(nomem, nostack));
                $crate::abi::enter::<$kernel>(params)
            }
        }
        entry::<$($turbofish)*> as *const ()
    }};
}

/// Names a kernel that dynpar did not compile.
#[macro_export]
macro_rules! foreign_kernel {
    ($name:ident($($parameter:ident: $ty:ty),* $(,)?)) => {{
        unsafe extern "ptx-kernel" {
            fn $name($($parameter: $ty),*);
        }
        $crate::ForeignKernel::<($($ty,)*)>::from_address($name as *const ())
    }};
}

// Intrinsics, not `asm!`: LLVM knows that it must not duplicate or move these.
#[allow(improper_ctypes)]
unsafe extern "unadjusted" {
    #[link_name = "llvm.nvvm.barrier0.popc"]
    fn nvvm_barrier_count(predicate: u32) -> u32;
    #[link_name = "llvm.nvvm.bar.warp.sync"]
    fn nvvm_sync_warp(mask: u32);
    #[link_name = "llvm.nvvm.activemask"]
    fn nvvm_active_mask() -> u32;
    #[link_name = "llvm.nvvm.vote.ballot.sync"]
    fn nvvm_ballot(mask: u32, predicate: bool) -> u32;
}

intrinsics! {
    thread_idx() -> [u32; 3] = [nvptx::_thread_idx_x(), nvptx::_thread_idx_y(), nvptx::_thread_idx_z()];
    block_idx() -> [u32; 3] = [nvptx::_block_idx_x(), nvptx::_block_idx_y(), nvptx::_block_idx_z()];
    block_dim() -> [u32; 3] = [nvptx::_block_dim_x(), nvptx::_block_dim_y(), nvptx::_block_dim_z()];
    grid_dim() -> [u32; 3] = [nvptx::_grid_dim_x(), nvptx::_grid_dim_y(), nvptx::_grid_dim_z()];
    barrier_count(predicate: bool) -> u32 = nvvm_barrier_count(predicate.into());
    sync_warp(mask: u32) = nvvm_sync_warp(mask);
    active_mask(_instance: usize) -> u32 = nvvm_active_mask();
    ballot(mask: u32, predicate: bool) -> u32 = nvvm_ballot(mask, predicate);
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    let (file, line) = info.location().map_or(("", 0), |location| (location.file(), location.line()));
    crate::failure::record_panic(file, line, info.message().as_str().unwrap_or(""), None);
    super::exit()
}

/// The device heap, whose blocks are aligned to 16 bytes.
struct Heap;

#[global_allocator]
static HEAP: Heap = Heap;

// SAFETY: `malloc` gives disjoint blocks or null. A stricter alignment is cut from a larger block,
// whose address is kept in the at least 16 bytes before the part handed out.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        unsafe {
            if layout.align() <= 16 {
                return nvptx::malloc(layout.size()).cast();
            }
            let block = nvptx::malloc(layout.size() + layout.align()).cast::<u8>();
            if block.is_null() {
                return block;
            }
            let aligned = block.add(layout.align() - block.addr() % layout.align());
            aligned.cast::<*mut u8>().sub(1).write(block);
            aligned
        }
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        // SAFETY: it undoes `alloc` for the same layout.
        unsafe {
            let block = if layout.align() <= 16 { address } else { address.cast::<*mut u8>().sub(1).read() };
            nvptx::free(block.cast());
        }
    }
}
