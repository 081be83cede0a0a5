//! What launches that are over have left on the device.
//!
//! Freeing memory or unloading a module waits until the GPU is idle. Launches are retired by calls that must not
//! wait, so such things lie here until a call that may.

use std::collections::VecDeque;
use std::sync::Arc;

use super::flight::Equipment;
use super::recording::Recording;
use super::{Flight, Program};
use crate::Result;
use crate::backend::{Driver, Memory};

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
        spare.retain(|memory| memory.bytes == bytes);
        spare.pop().map_or_else(|| driver.allocate(bytes), Ok)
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
