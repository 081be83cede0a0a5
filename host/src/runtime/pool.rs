//! A context's pool of pending launches, which other copies of this crate may share.
//!
//! The ledger hands out the whole pool, so copies take turns. A copy holds the lock of the [`Commons`] from before
//! it grants a budget until the launch is in its stream, and then has the common event follow that launch. A copy
//! that finds that another had the last turn starts a new ledger, in which that event holds every token. So its
//! launches follow all of the others', on the device, and the host does not wait.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use dynpar_device::abi::MIN_BUDGET;

use super::ledger::{Ledger, tokens_in};
use super::{MIN_PENDING_LIMIT, Milestone, Timeline};
use crate::backend::commons::{Commons, Locked};
use crate::backend::{Driver, Queue, QueueKind, Seat};
use crate::{Error, Limits, Result};

/// By default, a captured graph takes one part in this many of what such graphs have left.
const RESERVATION_PARTS: u32 = 16;

pub(super) struct Pool {
    pub ledger: Ledger<Milestone>,
    /// The pending limit that the ledger is cut from.
    slots: u32,
    /// None on the CPU, whose devices nobody shares.
    seat: Option<Seat>,
    /// None while this is the only copy.
    bridge: Option<Bridge>,
}

struct Bridge {
    /// Stands for the other copies' launches in the ledger.
    inbound: Arc<Timeline>,
    /// Sealing it records the common event.
    relay: Box<dyn Queue>,
}

/// While it lasts, no other copy launches.
pub(super) struct Turn(Option<Locked>);

impl Turn {
    pub fn has_reservations(&self) -> bool {
        self.0.as_ref().is_some_and(|commons| commons.reserved.load(Relaxed) > 0)
    }
}

/// Tokens that no ledger has, until this is dropped.
pub(super) struct Reservation {
    commons: &'static Commons,
    tokens: u32,
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.commons.reserved.fetch_sub(self.tokens, Relaxed);
    }
}

impl Pool {
    pub fn new(seat: Option<Seat>, slots: u32) -> Self {
        Self { ledger: Ledger::new(slots), slots, seat, bridge: None }
    }

    /// Brings the ledger up to date.
    pub fn take_turn(&mut self, driver: &dyn Driver) -> Result<Turn> {
        let Some(Seat { commons, copy }) = self.seat else { return Ok(Turn(None)) };
        let commons = commons.lock();
        if self.bridge.is_none() && commons.copies.load(Relaxed) > 1 {
            let inbound = Timeline::new(driver.queue(QueueKind::Service)?);
            let relay = driver.queue(QueueKind::Relay { event: commons.event.load(Relaxed) })?;
            self.bridge = Some(Bridge { inbound, relay });
        }
        self.slots = commons.slots.load(Relaxed);
        let total = tokens_in(self.slots) - commons.reserved.load(Relaxed);
        if let Some(Bridge { inbound, relay }) = &self.bridge
            && commons.last_copy.load(Relaxed) != copy
        {
            relay.follow(&**relay)?;
            let others = inbound.submit(|end| inbound.queue.follow(&**relay).map(|()| end.clone()))?;
            self.ledger = Ledger::held_by(others, total);
        }
        // Within one copy's turns, only that copy makes the total shrink.
        self.ledger.resize(total);
        commons.last_copy.store(copy, Relaxed);
        Ok(Turn(Some(commons)))
    }

    /// Ends a turn in which a launch went into `stream`.
    pub fn publish(&self, Turn(commons): Turn, stream: &Timeline) -> Result<()> {
        commons.iter().for_each(|commons| commons.has_launched.store(true, Relaxed));
        let Some(Bridge { relay, .. }) = &self.bridge else { return Ok(()) };
        relay.follow(&*stream.queue).and_then(|()| relay.seal()).map(drop)
    }

    /// Fails unless a launch can have `budget`.
    pub fn check_room(&self, budget: u32) -> Result<()> {
        if self.ledger.total() >= budget {
            return Ok(());
        }
        let problem = match budget {
            MIN_BUDGET => format!("a kernel that launches needs at least {MIN_PENDING_LIMIT}"),
            _ => format!(
                "the graph was recorded with a budget of {budget}, which no longer fits; record it again"
            ),
        };
        Err(Error::Limit { name: "pending limit", value: self.slots.into(), problem })
    }

    /// Makes `held` cover a launch with these limits in a graph that other code replays, and gives its budget.
    ///
    /// A replay follows nothing of ours, so this waits for the launches that have the tokens now.
    pub fn reserve(
        &mut self,
        Turn(commons): &Turn,
        held: &mut Option<Reservation>,
        limits: &Limits,
    ) -> Result<u32> {
        let (Some(commons), Some(seat)) = (commons, self.seat) else {
            return Err(Error::NeedsGpu { what: "a stream's capture" });
        };
        let held = held.get_or_insert(Reservation { commons: seat.commons, tokens: 0 });
        let left = self.ledger.total().saturating_sub(tokens_in(self.slots).div_ceil(2));
        let budget = limits.budget_given(held.tokens.max(left / RESERVATION_PARTS)).min(held.tokens + left);
        if budget < MIN_BUDGET {
            let problem = "captured graphs hold half of it, which is all that they may; destroy some, give their \
                           launches smaller budgets, or raise the limit before the first launch";
            return Err(Error::Limit {
                name: "pending limit",
                value: self.slots.into(),
                problem: problem.into(),
            });
        }
        let more = budget.saturating_sub(held.tokens);
        let total = self.ledger.total() - more;
        self.ledger.holders_in_the_way(total).try_for_each(Milestone::wait)?;
        self.ledger.resize(total);
        commons.reserved.fetch_add(more, Relaxed);
        commons.has_launched.store(true, Relaxed);
        held.tokens += more;
        Ok(budget)
    }

    /// Notes the pending limit that the device now has. If that has changed, the device must be idle.
    pub fn set_slots(&mut self, Turn(commons): &Turn, slots: u32) {
        // CUDA asks that the limit be set before any launch, so it promises no larger pool after one.
        let is_late = commons.as_ref().is_some_and(|commons| commons.has_launched.load(Relaxed));
        if slots < self.slots || (slots > self.slots && !is_late) {
            commons.iter().for_each(|commons| commons.slots.store(slots, Relaxed));
            (self.slots, self.ledger) = (slots, Ledger::new(slots));
        }
    }
}
