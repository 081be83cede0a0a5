//! The bounds on what one host launch may do.

use dynpar_device::abi::{Capacity, MAX_BUDGET, MIN_BUDGET, Settings};

use crate::{Error, Result};

/// The range queue's offsets have 32 bits, and need room to pass its end.
const MAX_RANGE_QUEUE_BYTES: u64 = 1 << 31;

/// Places in the task memory have 32 bits.
const MAX_TASK_BYTES: u64 = 4095 << 20;

/// The budget of a launch that has the pool to itself.
const DEFAULT_BUDGET: u32 = 960;

/// The bounds on a host launch and all its descendants. Give them to a
/// [module](crate::Module::with_limits) or to [one launch](crate::Launcher::limits), which also
/// refuses a value that is out of range.
///
/// ```
/// let limits = dynpar::Limits::new().queue_capacity(10_000_000).max_depth(64);
/// assert_ne!(limits, dynpar::Limits::default());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Limits {
    queue_capacity: u64,
    range_queue_bytes: u64,
    pub(crate) task_bytes: u64,
    /// None for a share of the pool.
    budget: Option<u32>,
    pub(crate) max_depth: u32,
    pub(crate) max_tail_chain: u32,
    pub(crate) max_levels: u32,
    warp_range: u32,
    pub(crate) may_drain: bool,
}

impl Default for Limits {
    fn default() -> Self {
        Self::new()
    }
}

impl Limits {
    /// The defaults.
    pub const fn new() -> Self {
        Self {
            queue_capacity: 1 << 20,
            range_queue_bytes: 6 << 20,
            task_bytes: 224 << 20,
            budget: None,
            max_depth: 1024,
            max_tail_chain: 100_000,
            max_levels: 1 << 22,
            warp_range: 1024,
            may_drain: true,
        }
    }

    /// How many launches can wait for a slot, if each has up to 24 bytes of arguments; larger ones
    /// take more room. The default is 2²⁰, and the most is 2²⁸.
    pub const fn queue_capacity(self, launches: u64) -> Self {
        Self { queue_capacity: launches, ..self }
    }

    /// The room for ranges that `for_each` and `reduce` hand to child grids. Past it, a range that is far longer
    /// than the others gets a grid of its own, and the rest run in place. The default is 6 MiB, and the most is 2 GiB.
    pub const fn range_queue_bytes(self, bytes: u64) -> Self {
        Self { range_queue_bytes: bytes, ..self }
    }

    /// The memory for the waiting tasks of `recurse`, which only a kernel that can call it reserves. It bounds how
    /// deep a recursion can go. The default is 224 MiB, and the most is 4095 MiB.
    pub const fn task_bytes(self, bytes: u64) -> Self {
        Self { task_bytes: bytes, ..self }
    }

    /// How many device launches are issued in one batch: from 2 to 1024.
    ///
    /// The launches that run at once on a device share `(pending limit - 64) / 2`, which is 992
    /// unless the limit is raised. One that does not fit beside the others runs after them, and one
    /// that asks for more than the whole gets the whole.
    ///
    /// By default a launch gets an equal share with the other [streams](crate::Stream) that are new or have
    /// launched of late, up to 32 of them, and 960 if there are none.
    pub const fn budget(self, launches: u32) -> Self {
        Self { budget: Some(launches), ..self }
    }

    /// How deep launches may nest. Tail launches do not nest. The default is 1024.
    pub const fn max_depth(self, depth: u32) -> Self {
        Self { max_depth: depth, ..self }
    }

    /// How many tail launches may lie between the host's grid and any other. The default is 100,000.
    pub const fn max_tail_chain(self, launches: u32) -> Self {
        Self { max_tail_chain: launches, ..self }
    }

    /// How many levels a worklist may run, and how many steps one call of `steps`. The default is 2²².
    pub const fn max_levels(self, levels: u32) -> Self {
        Self { max_levels: levels, ..self }
    }

    /// The scale of the lengths at which `for_each` and `reduce` seek help from other warps or a child grid.
    /// Lower it for costly bodies. The default is 1024, and for a whole warp more than 2¹⁷ counts as that.
    pub const fn warp_range(self, len: u32) -> Self {
        Self { warp_range: len, ..self }
    }

    /// For tests on the CPU back end, which cannot tell that a kernel has only loops: runs it as a GPU would then.
    /// Any other launch of the kernel's fails.
    #[doc(hidden)]
    pub const fn without_drain(self) -> Self {
        Self { may_drain: false, ..self }
    }

    pub(crate) fn check(&self) -> Result<()> {
        within("queue capacity", self.queue_capacity, 0, Capacity::MAX_LAUNCHES.into())?;
        within("range queue's size", self.range_queue_bytes, 0, MAX_RANGE_QUEUE_BYTES)?;
        within("task memory's size", self.task_bytes, 0, MAX_TASK_BYTES)?;
        within("budget", self.budget.unwrap_or(DEFAULT_BUDGET).into(), MIN_BUDGET.into(), MAX_BUDGET.into())
    }

    /// The budget to ask for, where `share` is what would leave room for other launches.
    pub(crate) fn budget_given(&self, share: u32) -> u32 {
        self.budget.unwrap_or(share.clamp(MIN_BUDGET, DEFAULT_BUDGET))
    }

    /// Only for limits that have been checked.
    pub(crate) fn capacity(&self) -> Capacity {
        Capacity {
            launches: self.queue_capacity as u32,
            range_bytes: self.range_queue_bytes as u32,
            task_bytes: self.task_bytes as u32,
            team_bytes: Capacity::TEAM_BYTES,
        }
    }

    pub(crate) fn settings(&self, budget: u32, multiprocessors: u32, architecture: u16) -> Settings {
        let Self { max_depth, max_tail_chain, max_levels, warp_range, .. } = *self;
        let multiprocessors = u16::try_from(multiprocessors).unwrap_or(u16::MAX);
        Settings { budget, max_depth, max_tail_chain, max_levels, warp_range, multiprocessors, architecture }
    }
}

pub(crate) fn within(name: &'static str, value: u64, least: u64, most: u64) -> Result<()> {
    if (least..=most).contains(&value) {
        return Ok(());
    }
    Err(Error::Limit { name, value, problem: format!("it must be from {least} to {most}") })
}
