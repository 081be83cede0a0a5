//! The path of a launch or a copy from the caller into a graph.

use std::collections::btree_map::Entry;
use std::ops::Range;
use std::sync::Arc;

use dynpar_device::abi::MIN_BUDGET;

use super::{Captured, GraphKey, Graphs, Recording};
use crate::runtime::{Addresses, DeviceState, Needs, Request, State, Timeline, Transfer, Unreported, Use};
use crate::{Error, Result};

impl DeviceState {
    /// As `submit`, for a stream whose work goes into a graph.
    pub fn record_launch(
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
        let headers = state.prepare(self, key, stream, owner, name, &uses.0)?;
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
        state.prepare(self, key, stream, owner, name, uses)?;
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
    /// Ties the buffers of `uses` to a graph, and gives the headers of the worklists among them.
    fn prepare(
        &mut self,
        context: &DeviceState,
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
            self.reap();
            // SAFETY: the work that conflicts with these uses is over.
            unsafe { self.registry.repair_lists(&*context.outcomes.service, uses) }?;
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
                graph.budget = graph.budget.max(if is_foreign { MIN_BUDGET } else { budget });
                graph.has_foreign |= is_foreign;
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

impl Graphs {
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
