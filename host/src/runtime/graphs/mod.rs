//! The graphs of a context, and hearing of their failures.
//!
//! dynpar replays its *own* graphs, and each replay gets its budget and its order as a launch does. A graph that
//! other code has *captured* may run at any time, so it keeps its budget until it is destroyed.

mod own;
mod record;
mod recording;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Acquire;

pub(super) use recording::Recording;

use super::leftovers::Leftovers;
use super::pool::Reservation;
use super::unreported::Receipt;
use super::{DeviceState, Milestone, State};
use crate::Error;
use crate::backend::{Capture, Executable, Queue};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum GraphKey {
    /// By the id of the timeline that recorded it.
    Own(u64),
    Captured(Capture),
}

#[derive(Default)]
pub(super) struct Graphs {
    own: BTreeMap<u64, Own>,
    captured: BTreeMap<Capture, Captured>,
}

struct Own {
    /// None while it is being recorded.
    executable: Option<Box<dyn Executable>>,
    recording: Recording,
    /// The largest of its launches'.
    budget: u32,
    /// Foreign code takes the whole pool.
    has_foreign: bool,
    last_replay: Option<Milestone>,
    /// The first that nobody has been told of. While it is being recorded: a refusal that may have left half a launch in it.
    failure: Option<(Error, Option<Receipt>)>,
}

struct Captured {
    recording: Recording,
    reservation: Option<Reservation>,
    is_gone: Arc<AtomicBool>,
}

impl Own {
    fn fail(&mut self, error: Error) {
        if self.failure.as_ref().is_none_or(|&(_, receipt)| !self.recording.owner.holds(receipt)) {
            let receipt = Some(self.recording.owner.add(error.clone()));
            self.failure = Some((error, receipt));
        }
    }
}

impl Graphs {
    pub fn is_recording(&self) -> bool {
        self.own.values().any(|graph| graph.executable.is_none())
    }

    /// Passes on the failures that sweeps have posted, and lets go of the captured graphs that are gone.
    pub fn hear(&mut self, service: &dyn Queue, leftovers: &mut Leftovers) {
        for graph in self.own.values_mut() {
            graph.recording.take_failure(service).into_iter().for_each(|error| graph.fail(error));
        }
        let gone = self.captured.extract_if(.., |_, Captured { recording, is_gone, .. }| {
            // Asked first, so that the last replay's failure is not missed.
            let is_gone = is_gone.load(Acquire);
            recording.take_failure(service).into_iter().for_each(|error| _ = recording.owner.add(error));
            is_gone
        });
        gone.for_each(|(_, graph)| leftovers.discard(graph.recording));
    }
}

impl State {
    pub(super) fn hear(&mut self, context: &DeviceState) {
        self.graphs.hear(&*context.outcomes.service, &mut self.leftovers);
    }
}
