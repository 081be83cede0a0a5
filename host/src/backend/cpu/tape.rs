//! A graph on the CPU: a list of work, which a replay adds to a queue piece by piece.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::machine::{Prepared, Runner};
use crate::backend::sweep::Sweep;
use crate::backend::{Call, Executable, Pattern, Queue};
use crate::runtime::lock;
use crate::{Error, Result};

type Step = Box<dyn Fn(&dyn Queue) -> Result<()> + Send>;

pub(crate) struct Tape {
    device: Arc<dyn Runner>,
    steps: Mutex<Vec<Step>>,
}

impl Tape {
    pub(super) fn new(device: impl Runner + 'static) -> Self {
        Self { device: Arc::new(device), steps: Mutex::default() }
    }

    fn add(&self, step: impl Fn(&dyn Queue) -> Result<()> + Send + 'static) -> Result<()> {
        lock(&self.steps).push(Box::new(step));
        Ok(())
    }

    /// # Safety
    ///
    /// As for [`Code::launch`](crate::backend::Code::launch).
    pub unsafe fn add_launch(&self, calls: &[Call]) -> Result<()> {
        // SAFETY: the caller vouches for the parameters.
        let (grids, device) = (unsafe { Prepared::new(calls) }?, self.device.clone());
        // SAFETY: the caller of `replay` vouches for the run.
        self.add(move |queue| unsafe { device.add(queue, grids.clone()) })
    }
}

impl Queue for Tape {
    fn seal(&self) -> Result<bool> {
        Ok(false)
    }

    fn synchronize(&self) -> Result<()> {
        Err(Error::OnlyRecorded)
    }

    fn is_done(&self) -> Result<bool> {
        Err(Error::OnlyRecorded)
    }

    fn follow(&self, _: &dyn Queue) -> Result<()> {
        Err(Error::NotRecordable { what: "a wait for another stream" })
    }

    fn stopwatch(&self) -> Result<Box<dyn FnOnce() -> Result<Duration> + '_>> {
        Err(Error::OnlyRecorded)
    }

    fn handle(&self) -> Option<usize> {
        None
    }

    fn finish(&self) -> Result<Box<dyn Executable>> {
        Ok(Box::new(std::mem::take(&mut *lock(&self.steps))))
    }

    unsafe fn write(&self, _: u64, _: &[u8]) -> Result<()> {
        Err(Error::NotRecordable { what: "a copy from memory that is not pinned" })
    }

    unsafe fn read(&self, _: u64, _: &mut [u8]) -> Result<()> {
        Err(Error::OnlyRecorded)
    }

    unsafe fn copy(&self, target: u64, source: u64, bytes: u64) -> Result<()> {
        // SAFETY: the caller of `replay` vouches for the ranges.
        self.add(move |queue| unsafe { queue.copy(target, source, bytes) })
    }

    unsafe fn fill(&self, target: u64, bytes: u64, pattern: Pattern) -> Result<()> {
        // SAFETY: as in `copy`.
        self.add(move |queue| unsafe { queue.fill(target, bytes, pattern) })
    }

    unsafe fn sweep(&self, sweep: Sweep) -> Result<()> {
        // SAFETY: as in `copy`.
        self.add(move |queue| unsafe { queue.sweep(sweep) })
    }
}

impl Executable for Vec<Step> {
    /// As on a GPU, the steps after a failed one still run.
    unsafe fn replay(&mut self, queue: &dyn Queue) -> Result<()> {
        let results: Vec<_> = self.iter().map(|step| step(queue)).collect();
        results.into_iter().collect()
    }
}
