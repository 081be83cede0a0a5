//! Gets a range a child grid: its site's, or else one of its own. Nothing here depends on the range's type.

use super::room::{self, RangeQueue};
use crate::abi::{Class, Grid, KernelInfo, MAX_ARG_BYTES};
use crate::admission::{self, FrameRef, Request};
use crate::runtime::context;
use crate::sharing::site::{self, Room, Site};
use crate::sys::{self, RawStream};
use crate::tuning::{ORDINARY_STEPS, OWN_GRID_STEPS, RESIDENT_THREADS, STEPS_PER_CHILD_WARP};
use crate::warp::WARP_SIZE;

/// The arguments of a child grid.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Plan {
    /// Null if the grid has one range, which follows these arguments in its frame.
    pub site: *const Site,
    /// Room for a total from each of `warps`. Null if that is at the end of the grid's frame.
    pub totals: *mut u8,
    /// How many of its warps share the work.
    pub warps: u64,
}

// SAFETY: it points to the arena, which every grid of a launch may use.
unsafe impl Send for Plan {}

/// The child grid for one type of range.
pub struct Child {
    pub info: &'static KernelInfo,
    /// The same for a grid that keeps one range in its frame.
    pub single_info: &'static KernelInfo,
    pub blocks_per_multiprocessor: u32,
    pub block_warps: u32,
    /// The sizes of a queued range, and of a total; that is 0 if there is none.
    pub range_bytes: u32,
    pub total_bytes: u32,
    /// Whether a warp's totals are so large that a frame holds too few to be worth a launch.
    pub has_large_totals: bool,
}

/// Room for one range.
pub struct Reserved {
    /// Null if there is none.
    pub address: *mut u8,
    /// The steps of the site's earlier ranges.
    pub first_step: u64,
}

impl Child {
    #[inline(always)]
    fn most_warps(&self) -> u32 {
        u32::from(context::header().settings.multiprocessors)
            * self.blocks_per_multiprocessor
            * self.block_warps
    }

    /// How many warps have room for their totals in a frame, after `taken` bytes. The first needs none.
    #[inline(always)]
    fn warps_in_frame(&self, taken: u32) -> u32 {
        (MAX_ARG_BYTES as u32 - taken).checked_div(self.total_bytes).map_or(u32::MAX, |warps| warps + 1)
    }

    #[inline(always)]
    fn request(&self, entry: *const (), plan: *const Plan, warps: u32, is_single: bool) -> Request {
        let kernel = if is_single { self.single_info } else { self.info };
        Request {
            entry,
            kernel,
            args: plan.cast(),
            // Only at its parent's end does a site hold all its ranges.
            stream: if is_single { RawStream::FireAndForget } else { RawStream::Tail },
            grid: Grid::new(warps.div_ceil(self.block_warps), self.block_warps * WARP_SIZE),
            arg_words: kernel.kept_words(),
            position: 0,
            class: Class::Ranges,
        }
    }

    /// Makes room in the running grid's site for a range of `steps` steps. The site's first launches its child.
    ///
    /// # Safety
    ///
    /// The running kernel must have a `Scope`, `entry` must be the child's, and the caller must write a range
    /// of the child's type at the address.
    #[inline(never)]
    pub unsafe fn reserve(&self, entry: *const (), steps: u32) -> Reserved {
        sys::mark_cold();
        let launch = |site: *mut Site| {
            let spare = if self.has_large_totals { room::half_of_free_bytes() } else { room::spare_bytes() };
            let most = self.most_warps();
            let roomy = most.min(spare / self.total_bytes.max(1));
            if self.has_large_totals && roomy < context::header().settings.multiprocessors.into() {
                return false;
            }
            let Some(slot) = admission::take_for_ranges(context::header()) else { return false };
            let totals = (self.warps_in_frame(0) < roomy)
                .then(|| RangeQueue::allocate((roomy * self.total_bytes).next_multiple_of(16).into()))
                .flatten();
            let warps = if totals.is_some() { roomy } else { most.min(self.warps_in_frame(0)) };
            let plan = Plan { site, totals: totals.unwrap_or_default(), warps: warps.into() };
            // SAFETY: the child takes a plan, and the slot was just taken.
            unsafe { admission::submit_ranges(&self.request(entry, &plan, warps, false), slot) };
            true
        };
        // SAFETY: the caller's promise.
        unsafe {
            let site = site::find_or_make::<RangeQueue>(entry, self.range_bytes, launch);
            let room = site.and_then(|site| site::reserve::<RangeQueue>(site, self.range_bytes, steps));
            let Some((address, first_step)) = room else {
                let first_step = site.map_or(0, |site| site::steps_asked(site));
                return Reserved { address: core::ptr::null_mut(), first_step };
            };
            context::note_launch();
            Reserved { address, first_step }
        }
    }

    /// Launches or queues a grid for one range of `steps` steps, if that is worth a launch and can be done.
    /// Such a grid needs no room but its slot's. `others` are the steps of the call's other ranges, and
    /// `lanes` would run this one in place.
    ///
    /// # Safety
    ///
    /// As for [`reserve`](Self::reserve). `plan` must be followed by the range, as `single_info` describes.
    #[inline(never)]
    pub unsafe fn launch_single(
        &self,
        entry: *const (),
        plan: *mut Plan,
        steps: u32,
        others: u64,
        lanes: u32,
    ) -> bool {
        sys::mark_cold();
        let resident_warps =
            u32::from(context::header().settings.multiprocessors) * (RESIDENT_THREADS / WARP_SIZE);
        // Among so many others, a warp that runs it ends no later than their child grid does.
        let is_ordinary =
            u64::from(steps) * u64::from(resident_warps) < others && steps < ORDINARY_STEPS * lanes;
        // Where slots never come back, each that goes raises the price of the next.
        if is_ordinary || steps >> admission::scarcity(context::header()) < OWN_GRID_STEPS {
            return false;
        }
        let in_frame = self.warps_in_frame(8 * self.single_info.kept_words());
        let warps = steps.div_ceil(STEPS_PER_CHILD_WARP).min(self.most_warps()).min(in_frame);
        // SAFETY: the caller's promise.
        unsafe {
            plan.write(Plan { site: core::ptr::null(), totals: core::ptr::null_mut(), warps: warps.into() });
            admission::submit_or_queue_ranges(&self.request(entry, plan, warps, true))
        }
    }
}

/// The running child grid's room for arguments in its frame.
#[inline(always)]
pub fn own_frame() -> *mut u8 {
    // SAFETY: a child grid has a `Scope`.
    unsafe { FrameRef::of(context::header()) }.long_args().cast()
}
