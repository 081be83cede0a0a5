//! What the threads of a whole grid do together.

use crate::abi::Header;
use crate::atomic::Ordering::{AcqRel, Acquire, Release};
use crate::runtime::context::{self, outcome_word};
use crate::runtime::{self, failure};
use crate::sys::{self, on_cpu};
use crate::thread;
use crate::tuning::GRID_SYNC_POLLS;

/// Waits for every thread of the grid, and makes their earlier writes visible. All must call it.
///
/// # Panics
///
/// Unless the host launched the kernel as cooperative, which only a kernel without a
/// [`Scope`](crate::Scope) can be.
#[inline(always)]
#[track_caller]
pub fn sync() {
    on_cpu!(let _arrival = sys::check::barrier(sys::check::Party::Grid););
    if context::flags() & Header::COOPERATIVE == 0 {
        runtime::fail("`grid::sync` needs a cooperative launch from the host");
    }
    sys::grid_barrier(barrier_in_memory);
}

#[inline(always)]
fn barrier_in_memory() {
    sys::barrier();
    if thread::first_in_block() {
        // The low half counts arrivals and the high half rounds, so any round can be the first.
        let (state, blocks) = (outcome_word!(grid_barrier), thread::grid_dim().volume());
        let before = state.fetch_add(1, AcqRel);
        if u64::from(before as u32) + 1 == blocks {
            state.fetch_add((1 << 32) - blocks, Release);
        }
        let mut polls = 0;
        while state.load(Acquire) >> 32 == before >> 32 && !failure::any_panic() {
            polls += 1;
            if polls > GRID_SYNC_POLLS {
                runtime::fail(
                    "a block did not reach `grid::sync` within about 10 seconds; every thread must call it",
                );
            }
        }
    }
    sys::barrier();
}
