//! What the threads of a whole grid do together.

use crate::abi::Header;
use crate::{context, sys};

/// Waits for every thread of the grid, and makes their earlier writes visible. All must call it.
///
/// # Panics
///
/// Unless the host launched the kernel as cooperative, which only a kernel without a
/// [`Scope`](crate::Scope) can be.
#[inline(always)]
#[track_caller]
pub fn sync() {
    if context::flags() & Header::COOPERATIVE == 0 {
        sys::fail("`grid::sync` needs a cooperative launch from the host");
    }
    sys::grid_barrier();
}
