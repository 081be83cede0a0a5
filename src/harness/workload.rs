//! What the harness needs of a workload.

use std::fmt::Debug;
use std::io::{self, Write};

use dynpar::{Device, Launch, Report};
use serde_json::Value;

use super::Strategy;

/// Figures that sum up a result, under their keys in `--json`.
pub type Results = Vec<(&'static str, Value)>;

/// One input on one device, with all the memory that any strategy needs for it.
pub trait Workload {
    /// The strategies that it has. [`launch`](Self::launch) is given no other.
    const STRATEGIES: &'static [Strategy];

    /// The full result, on the host.
    type Output;

    /// The device that it is on.
    fn device(&self) -> &Device;

    /// The bytes that the input takes on the device.
    fn input_bytes(&self) -> u64;

    /// Overwrites the result with values that fail the check, so that a stale one cannot pass.
    fn poison(&mut self) -> dynpar::Result<()>;

    /// All that is timed: the resets, the launches and the host's round trips between them. It
    /// allocates nothing, and does not wait for its last launch.
    ///
    /// Each launch that may have child grids goes to `tally`.
    fn launch(&mut self, strategy: Strategy, tally: &mut Tally) -> dynpar::Result<()>;

    /// Copies the result to the host.
    fn output(&self) -> dynpar::Result<Self::Output>;

    /// Refuses the result of a run that gave up before it was done. Unlike the check, this is never skipped.
    fn require_complete(&self, _output: &Self::Output) -> super::Result<()> {
        Ok(())
    }

    /// Sums up a result, which may be wrong.
    fn results(&self, output: &Self::Output) -> Results;

    /// Compares a result with one that shares no code with the kernels. Gives the figures that only
    /// the comparison yields, or else the first difference.
    fn check(&self, output: &Self::Output) -> Result<Results, String>;

    /// Writes a result for `--out`. `out` is buffered.
    fn write(&self, output: &Self::Output, out: &mut dyn Write) -> io::Result<()>;

    /// How many launches a run consists of, if it is their cost that the workload measures.
    fn launches(&self) -> Option<u32> {
        None
    }
}

/// Adds up what the launches of one run report.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Tally {
    /// The grids that were launched from the device.
    pub child_grids: u64,
    /// The most device memory that a launch set aside for the scheduler.
    pub allocated_bytes: u64,
    /// The most of the scheduler's queues that was in use at once.
    pub peak_bytes: u64,
    /// Reading a report takes a wait and a copy, which a timed run must not pay for.
    is_timed: bool,
}

impl Tally {
    pub(super) fn timed() -> Self {
        Self { is_timed: true, ..Self::default() }
    }

    /// Waits for a launch and counts it, unless the run is being timed.
    pub fn add(&mut self, launch: Launch) -> dynpar::Result<()> {
        if !self.is_timed {
            self.add_report(&launch.wait()?);
        }
        Ok(())
    }

    /// Counts a launch that the workload has waited for itself.
    pub fn add_report(&mut self, report: &Report) {
        self.child_grids += report.child_grids();
        self.allocated_bytes = self.allocated_bytes.max(report.reserved_bytes());
        self.peak_bytes = self.peak_bytes.max(report.scheduler_bytes() + report.task_bytes());
    }
}

/// A check that two lists are equal. `name` says what the item at an index is.
pub fn expect_equal<T: PartialEq + Debug>(
    found: &[T],
    expected: &[T],
    name: impl FnOnce(usize) -> String,
) -> Result<(), String> {
    if found.len() != expected.len() {
        return Err(format!("it has {} items, not {}", found.len(), expected.len()));
    }
    match found.iter().zip(expected).position(|(found, expected)| found != expected) {
        Some(at) => Err(format!("{} is {:?}, not {:?}", name(at), found[at], expected[at])),
        None => Ok(()),
    }
}
