//! The kernels of the conformance suite: a module for each area, named as its cases are.

#![no_std]
#![allow(missing_docs, reason = "the cases that launch these kernels say what they are for")]

extern crate alloc;

pub mod arguments;
pub mod buckets;
pub mod buffers;
pub mod callers;
pub mod configuration;
pub mod cooperative;
pub mod fast_maths;
pub mod forks;
pub mod language;
pub mod launches;
pub mod loops;
pub mod numbers;
pub mod panics;
pub mod plain_data;
pub mod primitives;
pub mod races;
pub mod recursion;
pub mod reductions;
pub mod runtime;
pub mod scans;
pub mod searches;
pub mod segments;
pub mod sharing;
pub mod steps;
pub mod strict;
pub mod trees;
pub mod worklists;

use dynpar_device::prelude::*;

/// Adds 1 to a counter, and gives what it was.
#[inline(always)]
pub fn bump(counters: SliceMut<u32>, at: u32) -> u32 {
    counters.at(at).fetch_add(1, Ordering::Relaxed)
}

/// Part of the message of [`panic_unless`].
pub const FATAL: &str =
    if cfg!(feature = "rust-cuda") { "the range runs backwards" } else { "a fatal index" };

/// Panics in a way that reaches the host. Under Rust-CUDA, only a view's checks do.
#[inline(always)]
pub fn panic_unless(holds: bool) {
    if !cfg!(feature = "rust-cuda") {
        assert!(holds, "a fatal index");
    } else {
        // SAFETY: it has no elements.
        _ = unsafe { Slice::<u32>::from_raw_parts(core::ptr::dangling(), 0) }.slice(0..u32::from(!holds));
    }
}

/// The thread's number in a grid of any shape.
#[inline(always)]
pub fn rank_in_grid() -> u32 {
    let (block, blocks) = (thread::block_idx(), thread::grid_dim());
    ((block.z * blocks.y + block.y) * blocks.x + block.x) * thread::block_threads() + thread::rank_in_block()
}

/// Defines an enum that a kernel can take as an argument.
#[macro_export]
macro_rules! choice {
    ($(#[$doc:meta])* $name:ident { $($variant:ident),+ $(,)? }) => {
        $(#[$doc])*
        #[repr(u32)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, dynpar_device::KernelArg)]
        pub enum $name { $($variant),+ }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];
        }
    };
}
