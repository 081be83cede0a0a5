//! What ran under one host launch.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use dynpar_device::abi::Outcome;

use crate::Trace;
use crate::runtime::Unread;

/// The most rows of [`Report::grids`] that `Display` shows.
const SHOWN_ROWS: usize = 24;

/// What a host launch and its descendants did. The kernels count it as they go, with no profiler.
///
/// The report of a kernel without a `Scope` is all zeros.
#[derive(Clone, Debug, Default)]
pub struct Report {
    grids: Vec<GridCount>,
    untallied: u64,
    queued: u64,
    indices: Indices,
    queued_ranges: u64,
    peak_pending: u64,
    levels: u64,
    steps: u64,
    tasks: u64,
    joins: u64,
    gifts: u64,
    task_bytes: u64,
    scheduler_bytes: u64,
    reserved_bytes: u64,
    trace: Option<Trace>,
}

/// Where the indices of loops ran that stayed in their grid.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct IndexCounts {
    inline: u64,
    shared: u64,
}

impl IndexCounts {
    pub fn of(outcome: &Outcome) -> Self {
        let column = |at: usize| outcome.indices.iter().map(|stripe| stripe[at]).sum();
        Self { inline: column(0), shared: column(1) }
    }
}

#[derive(Clone, Default)]
struct Indices {
    known: IndexCounts,
    /// Stands for `known`, if it is there.
    unread: Option<Arc<Unread>>,
}

impl Indices {
    fn get(&self) -> IndexCounts {
        self.unread.as_ref().map_or(self.known, |unread| unread.counts())
    }
}

impl fmt::Debug for Indices {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}

/// How many child grids of one kernel ran at one depth.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GridCount {
    /// The kernel's name, with its module's.
    pub kernel: String,
    /// The host's grid is at depth 0, and a tail launch is at its parent's depth.
    pub depth: u32,
    /// How many ran.
    pub grids: u64,
}

impl Report {
    pub(crate) fn new(
        outcome: &Outcome,
        reserved_bytes: u64,
        trace: Option<Trace>,
        name_at: impl Fn(u64) -> String,
    ) -> Self {
        let mut counts = BTreeMap::new();
        for row in outcome.tally.iter().filter(|row| row.key != 0 && row.grids > 0) {
            *counts.entry((row.depth(), name_at(row.kernel()))).or_default() += row.grids;
        }
        Self {
            grids: counts
                .into_iter()
                .map(|((depth, kernel), grids)| GridCount { kernel, depth, grids })
                .collect(),
            untallied: outcome.untallied,
            queued: outcome.queued,
            indices: Indices { known: IndexCounts::of(outcome), unread: None },
            queued_ranges: outcome.queued_ranges,
            peak_pending: outcome.peak_pending,
            levels: outcome.levels,
            steps: outcome.steps,
            tasks: outcome.tasks,
            joins: outcome.joins,
            gifts: outcome.gifts,
            task_bytes: outcome.peak_task_bytes,
            scheduler_bytes: outcome.peak_bytes,
            reserved_bytes,
            trace,
        }
    }

    /// For a launch that had no child grid.
    pub(crate) fn unread(outcome: Arc<Unread>, reserved_bytes: u64) -> Self {
        Self {
            indices: Indices { unread: Some(outcome), ..Indices::default() },
            reserved_bytes,
            ..Self::default()
        }
    }

    /// How many grids were launched from the device.
    pub fn child_grids(&self) -> u64 {
        self.grids.iter().map(|row| row.grids).sum::<u64>() + self.untallied
    }

    /// The child grids by depth and kernel, in that order. A tree with hundreds of such pairs loses
    /// some rows, though not from [`child_grids`](Self::child_grids).
    pub fn grids(&self) -> &[GridCount] {
        &self.grids
    }

    /// How many launches waited in the queue for a slot.
    pub fn queued(&self) -> u64 {
        self.queued
    }

    /// How many indices `for_each` and `reduce` ran on the calling thread or its warp.
    pub fn inline_indices(&self) -> u64 {
        self.indices.get().inline
    }

    /// How many they ran on other warps of the calling grid.
    pub fn shared_indices(&self) -> u64 {
        self.indices.get().shared
    }

    /// How many ranges they handed to a child grid.
    pub fn queued_ranges(&self) -> u64 {
        self.queued_ranges
    }

    /// The most launches that counted as pending at once.
    pub fn peak_pending(&self) -> u64 {
        self.peak_pending
    }

    /// How many levels worklists ran.
    pub fn levels(&self) -> u64 {
        self.levels
    }

    /// How many steps the calls of `steps` took.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// How many tasks `recurse` started, roots included.
    pub fn tasks(&self) -> u64 {
        self.tasks
    }

    /// How many forks those tasks awaited.
    pub fn joins(&self) -> u64 {
        self.joins
    }

    /// How often a warp gave some of its tasks to an idle one.
    pub fn gifts(&self) -> u64 {
        self.gifts
    }

    /// The most [task memory](crate::Limits::task_bytes) that was in use at once.
    pub fn task_bytes(&self) -> u64 {
        self.task_bytes
    }

    /// The most bytes of the scheduler's queues that were in use at once.
    pub fn scheduler_bytes(&self) -> u64 {
        self.scheduler_bytes
    }

    /// The device memory that the launch's [`Limits`](crate::Limits) set aside for the scheduler.
    pub fn reserved_bytes(&self) -> u64 {
        self.reserved_bytes
    }

    /// The launch tree, if the launch was [`traced`](crate::Launcher::traced).
    pub fn trace(&self) -> Option<&Trace> {
        self.trace.as_ref()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "child grids: {}", self.child_grids())?;
        let shown = &self.grids[..self.grids.len().min(SHOWN_ROWS)];
        for GridCount { kernel, depth, grids } in shown {
            write!(f, "\n  {grids} of {kernel} at depth {depth}")?;
        }
        let others = self.child_grids() - shown.iter().map(|row| row.grids).sum::<u64>();
        if others > 0 {
            write!(f, "\n  {others} others")?;
        }
        let counts = [
            ("launches queued", self.queued),
            ("peak of pending launches", self.peak_pending),
            ("indices run inline", self.inline_indices()),
            ("indices shared", self.shared_indices()),
            ("ranges queued", self.queued_ranges),
            ("worklist levels", self.levels),
            ("steps", self.steps),
            ("tasks", self.tasks),
            ("joins", self.joins),
            ("gifts", self.gifts),
            ("task bytes", self.task_bytes),
            ("scheduler bytes", self.scheduler_bytes),
        ];
        counts
            .iter()
            .filter(|(_, count)| *count > 0)
            .try_for_each(|(name, count)| write!(f, "\n{name}: {count}"))
    }
}

#[cfg(test)]
mod tests {
    use bytemuck::Zeroable;
    use dynpar_device::abi::TallyRow;

    use super::*;

    #[test]
    fn rows_and_stripes_are_merged() {
        let mut outcome = Outcome::zeroed();
        for (at, kernel, depth, grids) in [(3, 8, 2, 5), (9, 16, 1, 1), (400, 8, 2, 7)] {
            outcome.tally[at] = TallyRow { key: kernel | depth << 48, grids };
        }
        (outcome.untallied, outcome.indices[0][0], outcome.indices[31][0]) = (2, 10, 20);
        let report = Report::new(&outcome, 0, None, |address| format!("k{address}"));
        assert_eq!(
            report.to_string(),
            "child grids: 15\n  1 of k16 at depth 1\n  12 of k8 at depth 2\n  2 others\nindices run inline: 30"
        );
    }
}
