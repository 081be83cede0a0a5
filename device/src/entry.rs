//! What every kernel does around its body.

use crate::abi::{Header, Kernel, ParamsOf};
use crate::admission::{self, FrameRef};
use crate::{ArgList, Scope, context, sys, thread};

/// Runs one thread of `K`.
///
/// # Safety
///
/// Only `K`'s entry calls it, with the parameter that a launch gave.
#[inline(always)]
pub unsafe fn enter<K: Kernel>(params: ParamsOf<K>) {
    let header = params.header;
    let traced = K::TRACED && header.flags & Header::TRACE != 0;
    let early_ticket = if K::INFO.scoped == 0 { None } else { admission::draw_early(&header) };
    if header.flags & (Header::TAIL_GATE | Header::STREAM_GATE | Header::TRACE) != 0 {
        // SAFETY: a grid with any of these flags has an arena.
        let frame = unsafe { FrameRef::of(&header) };
        if !frame.passes_gate(&header) {
            return;
        }
        if traced && thread::first_in_block() {
            frame.stamp_start();
        }
    }
    if K::INFO.scoped == 0 {
        context::open_flat(&header, K::INFO);
    } else {
        if thread::first_in_block() {
            context::open_scoped(&header, K::INFO, early_ticket);
        }
        sys::barrier();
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
