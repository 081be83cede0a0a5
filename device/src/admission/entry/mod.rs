//! What every kernel does around its body.

#[cfg(not(target_arch = "nvptx64"))]
mod cpu;
#[cfg(all(target_arch = "nvptx64", feature = "rust-cuda"))]
mod rust_cuda;
#[cfg(all(target_arch = "nvptx64", not(feature = "rust-cuda")))]
mod stock;

use super::frame::FrameRef;
use super::gate;
use crate::abi::{ArgList, Header};
use crate::runtime::kernel::{Kernel, ParamsOf};
use crate::runtime::{Scope, failure};
use crate::sys::{self, on_cpu};

/// Runs one thread of `K`. On the CPU back end it goes on with the block's next, for as long as none has waited.
///
/// # Safety
///
/// Only `K`'s entry calls it, with the parameter that a launch gave.
#[inline(always)]
pub unsafe fn enter<K: Kernel>(params: ParamsOf<K>) {
    let header = params.header;
    let traced = K::TRACED && header.flags & Header::TRACE != 0;
    // SAFETY: the caller's promise, and a kernel with a `Scope` has an arena.
    let runs = unsafe {
        match K::INFO.scoped {
            0 => gate::flat_grid_runs(&header, K::INFO, traced),
            _ => gate::scoped_grid_runs(&header, K::INFO, traced),
        }
    };
    if !runs {
        return;
    }
    sys::guard(
        #[inline(always)]
        || {
            #[cfg(target_arch = "nvptx64")]
            K::run(Scope::new(header.settings), K::Args::unpack(params.args));
            on_cpu!(sys::go_straight_on(!traced, #[inline(always)] || {
                K::run(Scope::new(header.settings), K::Args::unpack(params.args));
            }););
        },
        |file, line, message| failure::record_panic(file, line, message, None),
    );
    if traced {
        // SAFETY: a traced grid has an arena.
        unsafe { FrameRef::of(&header) }.stamp_end();
    }
}
