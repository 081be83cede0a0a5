//! The life of a graph that dynpar replays.

use std::sync::Arc;

use super::{Own, Recording};
use crate::backend::QueueKind;
use crate::runtime::{DeviceState, Milestone, State, Timeline, Unreported};
use crate::{Error, Result};

impl DeviceState {
    /// The timeline of a new graph, which must go to `finish_graph` and then to `remove_graph`.
    pub fn begin_graph(&self, owner: &Arc<Unreported>) -> Result<Arc<Timeline>> {
        let stream = Timeline::recording(self.driver.queue(QueueKind::Recording)?);
        let recording = Recording::new(owner.clone());
        let graph = Own {
            executable: None,
            recording,
            budget: 0,
            has_foreign: false,
            last_replay: None,
            failure: None,
        };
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
        // Ending a recording looks at its kernels and memory, so they must outlast that.
        if graph.as_ref().is_some_and(|graph| graph.executable.is_none()) {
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
        // A new buffer may have got the address of registered memory that is gone.
        let mut is_live = |view| {
            registry.holds(view)
                && registry.owner(view).is_none_or(|(owner, _)| graph.recording.keeps(&owner))
        };
        if uses.iter().any(|access| access.is_view && !is_live(access)) {
            return Err(Error::StaleView { kernel: "Graph::replay".into() });
        }
        if buffers.iter().any(|buffer| buffer.is_lent()) {
            return Err(Error::PinnedInUse);
        }
        let turn = (graph.budget > 0).then(|| pool.take_turn(&*self.driver)).transpose()?;
        pool.check_room(graph.budget)?;
        let replay = stream.submit(|milestone| {
            // All its replays use the same outcomes and arenas.
            graph.last_replay.iter().try_for_each(|last| stream.follow(last))?;
            graph.last_replay = Some(milestone.clone());
            registry.claim(milestone, &graph.recording.uses, &mut Vec::new())?;
            if graph.budget > 0 {
                pool.ledger.grant(milestone, if graph.has_foreign { u32::MAX } else { graph.budget })?;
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
}
