//! What every kernel does around its body.

use crate::abi::{Header, Kernel, ParamsOf};
use crate::admission::{self, FrameRef};
use crate::{ArgList, Scope, sys};

/// Runs one thread of `K`.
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
            0 => admission::flat_grid_runs(&header, K::INFO, traced),
            _ => admission::scoped_grid_runs(&header, K::INFO, traced),
        }
    };
    if !runs {
        return;
    }
    sys::guard(
        #[inline(always)]
        || K::run(Scope::new(header.settings.warp_range), K::Args::unpack(params.args)),
    );
    if traced {
        // SAFETY: a traced grid has an arena.
        unsafe { FrameRef::of(&header) }.stamp_end();
    }
}
