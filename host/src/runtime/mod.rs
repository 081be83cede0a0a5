//! What the host keeps for one device: budgets, live buffers, pooled memory and launches in flight.
//!
//! Work is added to streams under one lock, and waited for outside it.

mod allocation;
mod arenas;
mod contenders;
mod flight;
mod graphs;
mod ledger;
mod leftovers;
mod outcomes;
mod pool;
mod program;
mod registry;
mod stack;
mod submit;
mod timeline;
mod transfer;
mod unreported;

use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

pub(crate) use allocation::Allocation;
use arenas::Arenas;
use contenders::Contenders;
pub(crate) use flight::Flight;
pub(crate) use graphs::GraphKey;
use graphs::Graphs;
pub(crate) use ledger::MIN_PENDING_LIMIT;
use leftovers::Leftovers;
use outcomes::Outcomes;
pub(crate) use outcomes::Unread;
use pool::Pool;
pub(crate) use program::Program;
pub(crate) use registry::{ListHeader, Region, RegionKey, Registry, Use, Uses};
use stack::Stack;
pub(crate) use submit::{Addresses, Needs, Request, Submitted};
pub(crate) use timeline::{Milestone, Timeline};
pub(crate) use transfer::Transfer;
pub(crate) use unreported::Unreported;

use crate::backend::{DeviceLimit, Driver, QueueKind};
use crate::{DeviceInfo, Error, Result};

/// Every context, to tell a view of another device from a stale one.
static CONTEXTS: Mutex<Vec<Weak<DeviceState>>> = Mutex::new(Vec::new());

/// No code that holds these locks leaves its data half changed when it panics.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Set when a launch has failed, and may have left some scheduler memory in any state.
#[derive(Clone, Default)]
pub(crate) struct Damage(Arc<AtomicBool>);

impl Damage {
    fn report(&self) {
        self.0.store(true, Relaxed);
    }

    /// Runs `repair` if it is needed.
    fn repair(&self, repair: impl FnOnce() -> Result<()>) -> Result<()> {
        if self.0.load(Relaxed) {
            repair()?;
            self.0.store(false, Relaxed);
        }
        Ok(())
    }
}

/// One CUDA context or CPU machine. Every `Device` for it shares this.
pub(crate) struct DeviceState {
    pub driver: Box<dyn Driver>,
    /// As it was at first: the limits may have changed since.
    pub info: DeviceInfo,
    outcomes: Arc<Outcomes>,
    state: Mutex<State>,
    stack: Mutex<Stack>,
}

pub(crate) struct State {
    pub registry: Registry,
    pool: Pool,
    pub contenders: Contenders,
    arenas: Arenas,
    graphs: Graphs,
    leftovers: Leftovers,
    /// For each stream that has any, its launches that are not known to be over, oldest first.
    flights: Vec<VecDeque<Arc<Flight>>>,
    adopted: Vec<Weak<Timeline>>,
}

impl DeviceState {
    pub fn new(driver: impl Driver + 'static) -> Result<Arc<Self>> {
        let info = driver.info()?;
        let outcomes = Arc::new(Outcomes::new(driver.queue(QueueKind::Service)?));
        let state = Mutex::new(State {
            registry: Registry::default(),
            pool: Pool::new(driver.seat(), info.pending_limit),
            contenders: Contenders::default(),
            arenas: Arenas::new(info.memory_bytes),
            graphs: Graphs::default(),
            leftovers: Leftovers::default(),
            flights: Vec::new(),
            adopted: Vec::new(),
        });
        let context =
            Arc::new(Self { driver: Box::new(driver), info, outcomes, state, stack: Mutex::default() });
        let mut all = lock(&CONTEXTS);
        all.retain(|other| other.strong_count() > 0);
        all.push(Arc::downgrade(&context));
        Ok(context)
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Hears how the launches and replays went that are over. It waits for nothing.
    pub fn poll(&self) -> Result<()> {
        let mut state = self.state();
        state.hear(self);
        state.poll()
    }

    /// The same for those that are known to be over, and then a [`tidy`](Self::tidy).
    pub fn reap(&self) {
        let mut state = self.state();
        state.hear(self);
        state.reap();
        drop(state);
        self.tidy();
    }

    pub fn new_stream(&self) -> Result<Arc<Timeline>> {
        Ok(Timeline::new(self.driver.queue(QueueKind::Ordinary)?))
    }

    /// One stream has one timeline however often it is adopted, so its launches share a budget.
    pub fn adopt_stream(&self, handle: usize) -> Result<Arc<Timeline>> {
        let mut state = self.state();
        state.adopted.retain(|stream| stream.strong_count() > 0);
        let mut known = state.adopted.iter().filter_map(Weak::upgrade);
        if let Some(stream) = known.find(|stream| stream.queue.handle() == Some(handle)) {
            // The handle may have passed to a new stream, which is not behind the old one's work.
            if !stream.latest().is_over() {
                match stream.graph()? {
                    None => stream.queue.follow(&*stream.queue)?,
                    // A capture cannot follow work from outside it.
                    Some(_) => stream.latest().wait()?,
                }
            }
            return Ok(stream);
        }
        let stream = Timeline::new(self.driver.queue(QueueKind::Adopted(handle))?);
        state.adopted.push(Arc::downgrade(&stream));
        Ok(stream)
    }

    /// The end of all that is in the stream, whoever added it.
    pub fn mark(&self, stream: &Arc<Timeline>) -> Result<Milestone> {
        if stream.graph()?.is_some() {
            return Err(Error::OnlyRecorded);
        }
        let state = self.state();
        // The per-thread default stream is another on each thread, so an adopted one may not be behind its last work.
        let is_adopted = state.adopted.iter().any(|adopted| adopted.as_ptr() == Arc::as_ptr(stream));
        if is_adopted && !stream.latest().is_over() {
            stream.queue.follow(&*stream.queue)?;
        }
        stream.submit(|milestone| Ok(milestone.clone()))
    }

    /// Holds the lock throughout, so that no launch starts between the wait and the change.
    pub fn set_limit(&self, limit: DeviceLimit) -> Result<()> {
        let mut state = self.state();
        // CUDA forbids a wait for the whole device during a capture.
        if state.graphs.is_recording() {
            return Err(Error::NotRecordable {
                what: "a change of the device's limits, as by a module that needs more stack",
            });
        }
        state.flights.iter().filter_map(VecDeque::back).try_for_each(|last| last.milestone.wait())?;
        state.hear(self);
        let turn = state.pool.take_turn(&*self.driver)?;
        if let DeviceLimit::PendingLaunches(launches) = limit
            && turn.has_reservations()
        {
            let problem =
                "graphs that other code has captured hold part of the present one; destroy them first".into();
            return Err(Error::Limit { name: "pending limit", value: launches.into(), problem });
        }
        let result = self.driver.set_limit(limit);
        if let DeviceLimit::PendingLaunches(_) = limit {
            state.pool.set_slots(&turn, self.driver.info()?.pending_limit);
        }
        result
    }

    /// Gives the lock back if each view is of a live buffer. `name` is that of whatever takes them.
    fn check_views<'a>(
        &self,
        mut state: MutexGuard<'a, State>,
        name: &str,
        uses: &[Use],
    ) -> Result<MutexGuard<'a, State>> {
        let Some(view) = uses.iter().find(|access| access.is_view && !state.registry.holds(access)) else {
            return Ok(state);
        };
        drop(state);
        let all: Vec<_> = lock(&CONTEXTS).iter().filter_map(Weak::upgrade).collect();
        Err(
            match all.iter().any(|other| !std::ptr::eq(&**other, self) && other.state().registry.holds(view))
            {
                true => Error::ViewOfOtherDevice { kernel: name.into() },
                false => Error::StaleView { kernel: name.into() },
            },
        )
    }
}

impl State {
    /// Retires the launches that are known to be over. It asks the device nothing unless one failed.
    fn reap(&mut self) {
        self.flights.retain_mut(|stream| {
            while let Some(flight) = stream.pop_front_if(|flight| flight.milestone.is_over()) {
                flight.retire(&mut self.leftovers);
            }
            !stream.is_empty()
        });
    }

    /// Asks the device which streams have run dry, and retires their launches.
    fn poll(&mut self) -> Result<()> {
        let polled = self
            .flights
            .iter()
            .filter_map(VecDeque::back)
            .try_for_each(|last| last.milestone.poll().map(drop));
        self.reap();
        polled
    }

    /// On each stream, the last launch in flight whose errors go to `owner`.
    pub fn last_launches(&self, owner: &Arc<Unreported>) -> Vec<Milestone> {
        let last = |stream: &VecDeque<Arc<Flight>>| {
            stream
                .iter()
                .rfind(|flight| Arc::ptr_eq(&flight.owner, owner))
                .map(|flight| flight.milestone.clone())
        };
        self.flights.iter().filter_map(last).collect()
    }

    fn track(&mut self, flight: Arc<Flight>) {
        match self.flights.iter_mut().find(|stream| stream[0].milestone.is_on(flight.milestone.timeline())) {
            Some(stream) => stream.push_back(flight),
            None => self.flights.push(VecDeque::from([flight])),
        }
    }
}
