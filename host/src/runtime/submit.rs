//! The path of a launch from the caller to its stream.

use std::collections::VecDeque;
use std::mem::offset_of;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use dynpar_device::abi::{Capacity, MIN_BUDGET, Outcome, TraceEvent};

use super::flight::Equipment;
use super::{DeviceState, Flight, Milestone, Program, State, Timeline, Unreported, Uses};
use crate::backend::Pattern;
use crate::{Error, Grid, Limits, Result};

/// Past this many launches in one stream, the next waits for them. CUDA's own queue is no deeper.
const MAX_IN_FLIGHT: usize = 1024;

/// A traced launch waits for the earlier ones if their traces would take more than this with its own.
const MAX_TRACE_BYTES: u64 = 256 << 20;

/// What a launch takes from its context.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Needs {
    /// An outcome, which stays clean unless something fails.
    Flat,
    /// An outcome, which also holds the grid's barrier.
    Cooperative,
    /// An outcome, a budget, and an arena with no launch queue.
    Loops,
    /// The same with a launch queue, room for this many trace events, task memory if it forks, and the
    /// teams' rooms if it meets.
    Drain { trace: Option<u32>, forks: bool, meets: bool },
    /// The whole pool of pending launches, since foreign code keeps to no budget.
    Foreign,
}

impl Needs {
    pub(super) fn has_budget(self) -> bool {
        !matches!(self, Self::Flat | Self::Cooperative)
    }

    pub(super) fn trace_bytes(self) -> Option<u64> {
        match self {
            Self::Drain { trace, .. } => {
                trace.map(|events| u64::from(events) * size_of::<TraceEvent>() as u64)
            }
            _ => None,
        }
    }

    /// That of its arena, if it has one.
    pub(super) fn capacity(self, limits: &Limits) -> Option<Capacity> {
        let all = limits.capacity();
        match self {
            Self::Loops => Some(Capacity { launches: 0, task_bytes: 0, team_bytes: 0, ..all }),
            Self::Drain { forks, meets, .. } => Some(Capacity {
                task_bytes: if forks { all.task_bytes } else { 0 },
                team_bytes: if meets { all.team_bytes } else { 0 },
                ..all
            }),
            Self::Flat | Self::Cooperative | Self::Foreign => None,
        }
    }
}

pub(crate) struct Request<'a> {
    pub stream: &'a Arc<Timeline>,
    pub owner: &'a Arc<Unreported>,
    pub program: &'a Arc<Program>,
    /// The kernel's name, for errors on the host.
    pub name: &'a str,
    /// The same for errors on the device, of which foreign code has none.
    pub kernel: &'static str,
    pub grid: Grid,
    pub limits: Limits,
    pub needs: Needs,
    pub uses: &'a Uses,
}

/// What the launch was given.
#[derive(Clone, Copy)]
pub(crate) struct Addresses {
    pub outcome: u64,
    pub arena: Option<u64>,
    pub budget: u32,
}

/// What became of a launch.
pub(crate) enum Submitted {
    Flight(Arc<Flight>),
    /// It went into a graph.
    Recorded,
    /// Its grid had no blocks.
    Empty,
}

impl DeviceState {
    /// Checks the request, gives it what it needs, and lets `launch` add its grids to the stream.
    pub fn submit(
        &self,
        request: Request,
        launch: impl FnOnce(Addresses) -> Result<()>,
    ) -> Result<Submitted> {
        let Request { stream, limits, needs, .. } = request;
        if request.uses.has_aliases() {
            return Err(Error::AliasedViews { kernel: request.name.into() });
        }
        if let Some(graph) = stream.graph()? {
            return self.record_launch(graph, &request, launch).map(|()| Submitted::Recorded);
        }
        if let Some(bytes) = needs.trace_bytes() {
            self.free_traces_unlike(bytes);
        }
        let mut state = self.admit(&request)?;
        let outcome = match needs {
            Needs::Foreign => None,
            _ => Some(self.outcomes.take(&*self.driver, needs != Needs::Flat)?),
        };
        let trace = needs.trace_bytes().map(|bytes| state.leftovers.trace_memory(&*self.driver, bytes));
        let equipment = Equipment { program: request.program.clone(), outcome, trace: trace.transpose()? };

        let turn = needs.has_budget().then(|| state.pool.take_turn(&*self.driver)).transpose()?;
        if needs.capacity(&limits).is_some() {
            state.pool.check_room(MIN_BUDGET)?;
        }

        let flight = stream.submit(|milestone| {
            let mut flight = Flight {
                milestone: milestone.clone(),
                owner: request.owner.clone(),
                kernel: request.kernel,
                grid: request.grid,
                limits,
                needs,
                arena_bytes: 0,
                equipment: Mutex::default(),
                at_risk: Vec::new(),
                report: Mutex::default(),
                failure: OnceLock::new(),
                receipt: OnceLock::new(),
                is_awaited: false.into(),
            };
            let result = self.equip(&mut state, &request, &mut flight, &equipment).and_then(launch);
            flight.equipment = Some(equipment).into();
            // A GPU would have taken the launch, so the CPU's faults also wait for `wait`.
            let refusal = result.clone().err().filter(|error| !matches!(error, Error::Fault(_)));
            flight.is_awaited = refusal.is_some().into();
            if let Err(error) = result {
                // Left until the flight retires, a repair would also wipe what later launches push.
                flight.at_risk.drain(..).for_each(|damage| damage.report());
                flight.failure = Box::new(error).into();
            }
            // Even a refused launch may have put work in the stream that uses the flight's memory.
            let flight = Arc::new(flight);
            state.track(flight.clone());
            refusal.map_or(Ok(Submitted::Flight(flight)), Err)
        });
        turn.map_or(Ok(()), |turn| state.pool.publish(turn, stream)).and(flight)
    }

    /// Takes the lock once the stream has room, and checks the launch's views under it.
    fn admit(&self, request: &Request) -> Result<MutexGuard<'_, State>> {
        let mut state = self.state();
        // Asking the device costs as much as a launch, so it waits until the outcomes run out.
        if self.outcomes.has_clean() {
            state.reap();
        } else {
            state.poll()?;
        }
        let awaited = state.overflow(request);
        if !awaited.is_empty() {
            drop(state);
            awaited.iter().try_for_each(Milestone::wait)?;
            state = self.state();
            state.reap();
        }

        self.check_views(state, request.name, &request.uses.0)
    }

    fn equip(
        &self,
        state: &mut State,
        request: &Request,
        flight: &mut Flight,
        equipment: &Equipment,
    ) -> Result<Addresses> {
        let outcome = equipment.outcome.as_ref().map_or(0, |slot| slot.address());
        let mut given = Addresses { outcome, arena: None, budget: MIN_BUDGET };
        state.registry.claim(&flight.milestone, &request.uses.0, &mut flight.at_risk)?;
        if let Some(capacity) = request.needs.capacity(&request.limits) {
            let share = state.pool.ledger.total() / state.contenders.count_with(request.stream);
            given.budget = state.pool.ledger.grant(&flight.milestone, request.limits.budget_given(share))?;
            let queues = request.needs != Needs::Loops;
            let (arena, damage) =
                state.arenas.take(&*self.driver, &flight.milestone, request.program, capacity, queues)?;
            given.arena = Some(arena);
            flight.arena_bytes = capacity.bytes();
            flight.at_risk.push(damage);
        } else if request.needs == Needs::Foreign {
            state.pool.ledger.grant(&flight.milestone, u32::MAX)?;
        }
        if let Some(trace) = &equipment.trace {
            const _: () = assert!(offset_of!(Outcome, trace) + 8 == offset_of!(Outcome, trace_capacity));
            let fields = [trace.address, trace.bytes / size_of::<TraceEvent>() as u64];
            let queue = &request.stream.queue;
            // SAFETY: the flight keeps both the trace and the outcome until its work is over.
            unsafe {
                queue.fill(trace.address, trace.bytes, Pattern::Byte(0))?;
                queue.write(outcome + offset_of!(Outcome, trace) as u64, bytemuck::bytes_of(&fields))?;
            }
        }
        Ok(given)
    }
}

impl State {
    /// The work that must end before the request's launch, so that launches in flight take bounded memory.
    fn overflow(&self, request: &Request) -> Vec<Milestone> {
        let is_full = |flights: &VecDeque<Arc<Flight>>| {
            flights.len() >= MAX_IN_FLIGHT && flights[0].milestone.is_on(request.stream)
        };
        if self.flights.iter().any(is_full) {
            return vec![request.stream.latest()];
        }
        let Some(own) = request.needs.trace_bytes() else { return Vec::new() };
        let traces =
            self.flights.iter().flatten().filter_map(|flight| Some((flight, flight.needs.trace_bytes()?)));
        match traces.clone().map(|(_, bytes)| bytes).sum::<u64>() + own > MAX_TRACE_BYTES {
            true => traces.map(|(flight, _)| flight.milestone.clone()).collect(),
            false => Vec::new(),
        }
    }
}
