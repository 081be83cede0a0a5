//! What launches that are over have left on the device.
//!
//! Freeing memory or unloading a module waits until the GPU is idle. Launches are retired by calls that must not
//! wait, so such things lie here until a call that may.

use std::collections::VecDeque;
use std::sync::Arc;

use super::flight::Equipment;
use super::graphs::Recording;
use super::{DeviceState, Flight, Program};
use crate::backend::{Driver, Memory};
use crate::{Error, Result};

/// Past this many launches that nobody has waited for yet, the oldest's report moves to the host.
const MAX_KEPT: usize = 64;

#[derive(Default)]
pub(super) struct Leftovers {
    /// Their reports are still on the device.
    kept: VecDeque<Arc<Flight>>,
    garbage: Garbage,
}

/// Drop it without the context's lock.
#[derive(Default)]
pub(super) struct Garbage {
    programs: Vec<Program>,
    memory: Vec<Memory>,
    recordings: Vec<Recording>,
}

impl Leftovers {
    pub fn keep(&mut self, flight: Arc<Flight>) {
        self.kept.push_back(flight);
        if self.kept.len() > MAX_KEPT
            && let Some(oldest) = self.kept.pop_front()
        {
            oldest.settle(self);
        }
    }

    pub fn take_back(&mut self, Equipment { program, trace, .. }: Equipment) {
        self.garbage.programs.extend(Arc::into_inner(program));
        self.garbage.memory.extend(trace);
    }

    pub fn discard(&mut self, recording: Recording) {
        self.garbage.recordings.push(recording);
    }

    /// Memory for a trace: an earlier one's, if that has the size.
    pub fn trace_memory(&mut self, driver: &dyn Driver, bytes: u64) -> Result<Memory> {
        let spare = &mut self.garbage.memory;
        let fitting = spare.extract_if(.., |memory| memory.bytes == bytes).next();
        fitting.map_or_else(|| driver.allocate(bytes), Ok)
    }

    /// All that nothing needs any more.
    pub fn collect(&mut self) -> Garbage {
        for _ in 0..self.kept.len() {
            match self.kept.pop_front() {
                Some(flight) if Arc::strong_count(&flight) == 1 => flight.settle(self),
                flight => self.kept.extend(flight),
            }
        }
        std::mem::take(&mut self.garbage)
    }
}

impl DeviceState {
    /// Memory for a buffer, if need be at the cost of the scheduler's idle memory.
    pub fn allocate(&self, bytes: u64) -> Result<Memory> {
        self.driver.allocate(bytes).or_else(|error| match error {
            Error::OutOfMemory { .. } => self.trim().and_then(|()| self.driver.allocate(bytes)),
            other => Err(other),
        })
    }

    /// Frees the spare memory of earlier traces that one of this size cannot reuse, which would otherwise pile up.
    pub(super) fn free_traces_unlike(&self, bytes: u64) {
        let mut state = self.state();
        let unlike: Vec<_> =
            state.leftovers.garbage.memory.extract_if(.., |memory| memory.bytes != bytes).collect();
        drop(state);
        drop(unlike);
    }

    /// Frees what belongs to launches and modules that are gone. If there is any, that waits for the device.
    pub fn tidy(&self) {
        let mut state = self.state();
        let (garbage, orphans) = (state.leftovers.collect(), state.arenas.remove_orphans());
        drop(state);
        drop((garbage, orphans));
    }

    /// The same, and what only a crowd of launches needed.
    pub fn shrink(&self) {
        self.tidy();
        self.outcomes.shrink();
    }

    /// The same, and all idle arenas.
    pub fn trim(&self) -> Result<()> {
        self.poll()?;
        self.shrink();
        let idle = self.state().arenas.remove_idle();
        drop(idle);
        Ok(())
    }
}
