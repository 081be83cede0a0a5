//! Brings the values that several lanes have for one task to the lane that polls it.

use bytemuck::Pod;

use crate::memory;
use crate::sys::{self, on_cpu};
use crate::tuning::BLOCK_WORKERS;
use crate::warp::{self, FULL_MASK, WARP_SIZE};

/// The values that some lanes have [laid out](Self::lay_out) last, or one that is too large for that.
#[derive(Clone, Copy)]
pub struct Values<V> {
    lanes: u32,
    own: V,
}

impl<V: Pod> Values<V> {
    /// Whether a lane can take the values of others. Shared memory for larger ones would cost too much cache.
    pub const TRAVEL: bool = size_of::<V>() <= 128;

    #[inline(always)]
    fn slot(lane: u32) -> *mut V {
        let slots =
            sys::static_shared::<Self, [[V; WARP_SIZE as usize]; BLOCK_WORKERS as usize]>().cast::<V>();
        // A task's own code gets here, in which the checker would refuse `thread::thread_idx_x`.
        let worker = sys::thread_idx()[0] / WARP_SIZE % BLOCK_WORKERS;
        slots.wrapping_add((worker * WARP_SIZE + lane) as usize)
    }

    /// Each lane shows the others its `value`. The whole warp calls it.
    #[inline(always)]
    pub fn lay_out(value: V) {
        warp::sync_warp(FULL_MASK);
        if Self::TRAVEL {
            // SAFETY: the lane's own slot, which nobody reads between the two meetings.
            unsafe { memory::store::<V, true>(Self::slot(warp::lane_id()), value) };
            warp::sync_warp(FULL_MASK);
        }
    }

    /// Unless values [travel](Self::TRAVEL), as none do on the quick CPU device, `lanes` has at most the caller, whose value is `own`.
    #[inline(always)]
    pub fn of(lanes: u32, own: V) -> Self {
        Self { lanes, own }
    }
}

impl<V: Pod> Iterator for Values<V> {
    type Item = V;

    #[inline(always)]
    fn next(&mut self) -> Option<V> {
        (self.lanes != 0).then_some(())?;
        let lane = self.lanes.trailing_zeros();
        self.lanes &= self.lanes - 1;
        on_cpu!(if sys::is_direct() {
            return Some(self.own);
        });
        // SAFETY: one of the warp's slots, and any bits are a value.
        Some(if Self::TRAVEL { unsafe { memory::load::<V, true>(Self::slot(lane)) } } else { self.own })
    }
}
