//! The parameter that every entry takes.

use super::arena::{Arena, ROOT_SLOT};
use super::arg::MAX_ARG_BYTES;
use super::outcome::Outcome;

const _: () = assert!(size_of::<Header>() + MAX_ARG_BYTES == 4096);

/// The one parameter of an entry. A single `repr(C)` struct is laid out alike by every compiler.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Params<A> {
    /// The runtime's part.
    pub header: Header,
    /// The kernel's own arguments.
    pub args: A,
}

/// What the host decides for one launch and all its descendants.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// Pending-launch slots that may be taken between two drains, the drain's own included: from
    /// [`MIN_BUDGET`](super::MIN_BUDGET) to [`MAX_BUDGET`](super::MAX_BUDGET).
    pub budget: u32,
    /// The deepest nesting allowed. Tail launches do not nest.
    pub max_depth: u32,
    /// The most tail launches allowed between the root and any grid.
    pub max_tail_chain: u32,
    /// The most levels that one worklist may run, and the most steps of one team.
    pub max_levels: u32,
    /// The scale of the lengths at which `for_each` and `reduce` seek help.
    pub warp_range: u32,
    /// The device's multiprocessors.
    pub multiprocessors: u16,
    /// The compute capability that the module was built for, as 10 × major + minor.
    pub architecture: u16,
}

/// Where a grid stands in its launch tree.
#[repr(C, align(16))]
#[derive(Clone, Copy)]
pub struct Header {
    pub(crate) outcome: *mut Outcome,
    pub(crate) arena: *mut Arena,
    pub(crate) flags: u32,
    /// This grid's frame in the arena.
    pub(crate) slot: u32,
    /// The frame of the grid that launched it.
    pub(crate) parent: u32,
    pub(crate) depth: u32,
    pub(crate) tail_chain: u32,
    /// The launches of any kind between this grid and the last drain.
    pub(crate) generation: u32,
    pub(crate) settings: Settings,
}

impl Header {
    /// The grid is a tail launch, and must stand back if work before it was queued.
    pub(crate) const TAIL_GATE: u32 = 1;
    /// The same for a launch into an ordered stream.
    pub(crate) const STREAM_GATE: u32 = 2;
    pub(crate) const GATES: u32 = Self::TAIL_GATE | Self::STREAM_GATE;
    pub(crate) const TRACE: u32 = 4;
    pub(crate) const COOPERATIVE: u32 = 8;
    /// No drain follows the launch, and it has no launch queue.
    pub(crate) const UNDRAINED: u32 = 16;
    /// The grid is the runtime's own, and runs the closures of the kernel that its frame names as its parent.
    pub(crate) const HELPER: u32 = 32;

    /// The header of a grid that the host launches. Both addresses are the device's.
    pub fn root(outcome: u64, arena: Option<u64>, settings: Settings) -> Self {
        Self {
            outcome: outcome as *mut Outcome,
            arena: arena.unwrap_or(0) as *mut Arena,
            flags: 0,
            slot: ROOT_SLOT,
            parent: ROOT_SLOT,
            depth: 0,
            tail_chain: 0,
            generation: 0,
            settings,
        }
    }

    /// Records a [`TraceEvent`](super::TraceEvent) for every grid. Needs an arena, a drain, and
    /// the trace fields of the outcome.
    #[must_use]
    pub fn traced(mut self) -> Self {
        self.flags |= Self::TRACE;
        self
    }

    /// Tells the kernel that no drain follows it. Its loops work as ever, and its own launches fail.
    #[must_use]
    pub fn undrained(mut self) -> Self {
        self.flags |= Self::UNDRAINED;
        self
    }

    /// Tells the kernel that all its blocks are resident, so that `grid::sync` is allowed.
    #[must_use]
    pub fn cooperative(mut self) -> Self {
        self.flags |= Self::COOPERATIVE;
        self
    }
}
