//! The graphs of a context: recording work into them, replaying them, and hearing of their failures.
//!
//! dynpar replays its *own* graphs, and each replay gets its budget and its order as a launch does. A graph that
//! other code has *captured* may run at any time, so it keeps its budget until it is destroyed.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Acquire;

use dynpar_device::abi::MIN_BUDGET;

use super::leftovers::Leftovers;
use super::pool::Reservation;
use super::recording::Recording;
use super::unreported::Receipt;
use super::{Addresses, DeviceState, Milestone, Needs, Request, State, Timeline, Transfer, Unreported, Use};
use crate::backend::{Capture, Executable, Queue, QueueKind};
use crate::{Error, Result};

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
    /// The largest of its launches'. Foreign code has `u32::MAX`.
    budget: u32,
    last_replay: Option<Milestone>,
    /// The first since the last wait. While it is being recorded: a refusal that may have left half a launch in it.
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
            self.failure.get_or_insert((error, None)).1 = receipt;
        }
    }
}

impl Graphs {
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

    /// The recording that work for this stream goes into.
    fn open(&mut self, key: GraphKey, stream: &Timeline, owner: &Arc<Unreported>) -> Result<&mut Recording> {
        match key {
            GraphKey::Own(id) => {
                let open = self.own.get_mut(&id).filter(|graph| graph.executable.is_none());
                open.map(|graph| &mut graph.recording).ok_or(Error::RecordingOver)
            }
            GraphKey::Captured(capture) => Ok(match self.captured.entry(capture) {
                Entry::Occupied(known) => &mut known.into_mut().recording,
                Entry::Vacant(place) => {
                    let (recording, is_gone) = (Recording::new(owner.clone()), stream.queue.watch_capture()?);
                    &mut place.insert(Captured { recording, reservation: None, is_gone }).recording
                }
            }),
        }
    }

    /// Keeps a graph of our own from being finished, if some work may have gone into it only in part.
    fn spoil_if(&mut self, key: GraphKey, added: Result<()>) -> Result<()> {
        if let (GraphKey::Own(id), Err(error)) = (key, &added)
            && let Some(graph) = self.own.get_mut(&id)
        {
            graph.failure.get_or_insert((error.clone(), None));
        }
        added
    }
}

impl DeviceState {
    /// The timeline of a new graph, which must go to `finish_graph` and then to `remove_graph`.
    pub fn begin_graph(&self, owner: &Arc<Unreported>) -> Result<Arc<Timeline>> {
        let stream = Timeline::recording(self.driver.queue(QueueKind::Recording)?);
        let recording = Recording::new(owner.clone());
        let graph = Own { executable: None, recording, budget: 0, last_replay: None, failure: None };
        self.state().graphs.own.insert(stream.id(), graph);
        Ok(stream)
    }

    pub fn finish_graph(&self, stream: &Timeline) -> Result<()> {
        let mut state = self.state();
        let graph = state.graphs.own.get_mut(&stream.id()).ok_or(Error::RecordingOver)?;
        let swept = graph.recording.sweep(&*stream.queue);
        let finished = stream.queue.finish().map(|executable| graph.executable = Some(executable));
        graph.failure.take().map_or(swept.and(finished), |(refusal, _)| Err(refusal))
    }

    /// Waits for its replays, and leaves their failure to the device.
    pub fn remove_graph(&self, stream: &Timeline) {
        // A wait fails only if the context is lost, and then nothing is running.
        drop(self.wait_for_replays(stream));
        let mut state = self.state();
        state.hear(self);
        let graph = state.graphs.own.remove(&stream.id());
        drop(state);
        if graph.is_some_and(|graph| graph.executable.is_none()) {
            drop(stream.queue.finish());
        }
    }

    fn wait_for_replays(&self, graph: &Timeline) -> Result<()> {
        let last = self.state().graphs.own.get(&graph.id()).and_then(|graph| graph.last_replay.clone());
        last.as_ref().map_or(Ok(()), Milestone::wait)
    }

    pub fn wait_for_graph(&self, graph: &Timeline) -> Result<()> {
        self.wait_for_replays(graph)?;
        let mut state = self.state();
        state.hear(self);
        let graph = state.graphs.own.get_mut(&graph.id()).ok_or(Error::RecordingOver)?;
        let Some((error, receipt)) = graph.failure.take() else { return Ok(()) };
        receipt.into_iter().for_each(|receipt| graph.recording.owner.withdraw(receipt));
        Err(error)
    }

    /// Adds a replay of the graph that `recorder` recorded to `stream`.
    pub fn replay(&self, recorder: &Timeline, stream: &Arc<Timeline>) -> Result<Milestone> {
        if stream.graph()?.is_some() {
            return Err(Error::NotRecordable { what: "the replay of another graph" });
        }
        let mut state = self.state();
        let State { graphs, registry, pool, .. } = &mut *state;
        let graph = graphs.own.get_mut(&recorder.id()).ok_or(Error::RecordingOver)?;
        let Recording { uses, buffers, .. } = &graph.recording;
        if uses.iter().any(|access| access.is_view && !registry.holds(access)) {
            return Err(Error::StaleView { kernel: "Graph::replay".into() });
        }
        if buffers.iter().any(|buffer| buffer.is_lent()) {
            return Err(Error::PinnedInUse);
        }
        let turn = (graph.budget > 0).then(|| pool.take_turn(&*self.driver)).transpose()?;
        if graph.budget != u32::MAX {
            pool.check_room(graph.budget)?;
        }
        let replay = stream.submit(|milestone| {
            // All its replays use the same outcomes and arenas.
            graph.last_replay.iter().try_for_each(|last| stream.follow(last))?;
            graph.last_replay = Some(milestone.clone());
            registry.claim(milestone, &graph.recording.uses, &mut Vec::new())?;
            if graph.budget > 0 {
                pool.ledger.grant(milestone, graph.budget)?;
            }
            let executable = graph.executable.as_mut().ok_or(Error::OnlyRecorded)?;
            // SAFETY: the recording keeps all that the work uses, which now waits for this replay, and the
            // budget is its own.
            match unsafe { executable.replay(&*stream.queue) } {
                // A GPU would have taken the replay, so the CPU's faults also wait for `wait`.
                Err(fault @ Error::Fault(_)) => {
                    graph.fail(fault);
                    // SAFETY: only a back end that has run all the work can know of a fault.
                    unsafe { graph.recording.repair(&*self.outcomes.service) }
                }
                other => other,
            }
            .map(|()| milestone.clone())
        });
        turn.map_or(Ok(()), |turn| pool.publish(turn, stream)).and(replay)
    }

    /// As `submit`, for a stream whose work goes into a graph.
    pub(super) fn record_launch(
        &self,
        key: GraphKey,
        request: &Request,
        launch: impl FnOnce(Addresses) -> Result<()>,
    ) -> Result<()> {
        let Request { stream, owner, name, uses, needs, .. } = *request;
        if needs.trace_bytes().is_some() {
            return Err(Error::NotRecordable { what: "a traced launch" });
        }
        let mut state = self.check_views(self.state(), name, &uses.0)?;
        let headers = state.prepare(key, stream, owner, name, &uses.0)?;
        let budget = if needs.has_budget() { state.budget_in_graph(self, key, request)? } else { MIN_BUDGET };
        let recording = state.graphs.open(key, stream, owner)?;
        let (outcome, arena) = recording.equip(self, request, headers)?;
        let added = launch(Addresses { outcome, arena, budget }).and_then(|()| match key {
            GraphKey::Own(_) => Ok(()),
            // Any launch may be the capture's last.
            GraphKey::Captured(_) => recording.sweep(&*stream.queue),
        });
        state.graphs.spoil_if(key, added)
    }

    /// As `transfer`, for a stream whose work goes into a graph.
    ///
    /// # Safety
    ///
    /// As for `transfer`.
    pub unsafe fn record_transfer(
        &self,
        key: GraphKey,
        (stream, owner): (&Arc<Timeline>, &Arc<Unreported>),
        name: &str,
        uses: &[Use],
        steps: &[Transfer],
    ) -> Result<()> {
        let mut state = self.check_views(self.state(), name, uses)?;
        state.prepare(key, stream, owner, name, uses)?;
        let recording = state.graphs.open(key, stream, owner)?;
        let added = steps.iter().try_for_each(|&step| {
            let step = match step {
                // A replay would read the host's bytes long after they are gone.
                Transfer::Write { target, bytes } => Transfer::Copy {
                    target,
                    source: recording.constant(self, bytes)?,
                    bytes: bytes.len() as u64,
                },
                other => other,
            };
            // SAFETY: the recording keeps the buffers and the constant.
            unsafe { step.add_to(&*stream.queue) }
        });
        state.graphs.spoil_if(key, added)
    }
}

impl State {
    pub(super) fn hear(&mut self, context: &DeviceState) {
        self.graphs.hear(&*context.outcomes.service, &mut self.leftovers);
    }

    /// Ties the buffers of `uses` to a graph, and gives the headers of the worklists among them.
    fn prepare(
        &mut self,
        key: GraphKey,
        stream: &Arc<Timeline>,
        owner: &Arc<Unreported>,
        name: &str,
        uses: &[Use],
    ) -> Result<Vec<Range<u64>>> {
        if let GraphKey::Captured(capture) = key {
            if !capture.can_wait && !stream.latest().is_over() {
                return Err(Error::CapturedWhileBusy);
            }
            // Nothing could put the other code's replays behind this work later.
            uses.iter()
                .flat_map(|access| self.registry.conflicts(access))
                .try_for_each(|work| work.wait())?;
        }
        self.graphs.open(key, stream, owner)?.keep(&mut self.registry, name, uses)
    }

    fn budget_in_graph(&mut self, context: &DeviceState, key: GraphKey, request: &Request) -> Result<u32> {
        // Captured graphs that are gone give their tokens back.
        if !matches!(key, GraphKey::Own(_)) {
            self.hear(context);
        }
        let (turn, is_foreign) = (self.pool.take_turn(&*context.driver)?, request.needs == Needs::Foreign);
        self.pool.check_room(MIN_BUDGET)?;
        match key {
            GraphKey::Own(id) => {
                // Captured graphs take at most half the pool, so a default budget always fits.
                let share = self.pool.ledger.total() / self.contenders.len().max(2);
                let budget = request.limits.budget_given(share).min(self.pool.ledger.total());
                let graph = self.graphs.own.get_mut(&id).ok_or(Error::RecordingOver)?;
                graph.budget = graph.budget.max(if is_foreign { u32::MAX } else { budget });
                Ok(budget)
            }
            GraphKey::Captured(_) if is_foreign => {
                Err(Error::NotRecordable { what: "a foreign launch, if other code captures it" })
            }
            GraphKey::Captured(capture) => {
                let graph = self.graphs.captured.get_mut(&capture).ok_or(Error::RecordingOver)?;
                self.pool.reserve(&turn, &mut graph.reservation, &request.limits)
            }
        }
    }
}
