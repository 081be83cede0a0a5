//! The memory behind a buffer, and its place in the registry.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use dynpar_device::abi::Serial;

use super::{DeviceState, Milestone, Region, RegionKey, Use};
use crate::Result;
use crate::backend::Memory;

/// A buffer and the graphs that use it share this. Dropping it takes the context's lock, and waits for the work that uses it.
pub(crate) struct Allocation {
    context: Arc<DeviceState>,
    /// None if it has no bytes.
    key: Option<RegionKey>,
    /// None if somebody else owns it.
    memory: Option<Memory>,
    /// How many borrows the host has of its elements.
    loans: AtomicUsize,
}

impl Allocation {
    pub fn new(context: &Arc<DeviceState>, region: Option<Region>, memory: Option<Memory>) -> Arc<Self> {
        Arc::new_cyclic(|this| {
            let key = region
                .map(|region| context.state().registry.insert(region, memory.as_ref().map(|_| this.clone())));
            Self { context: context.clone(), key, memory, loans: 0.into() }
        })
    }

    /// Runs `borrower` once the work that conflicts with `access` is over. Meanwhile no graph that uses this replays.
    pub fn lend<R>(&self, access: &Use, borrower: impl FnOnce() -> R) -> Result<R> {
        struct Loan<'a>(&'a AtomicUsize);
        impl Drop for Loan<'_> {
            fn drop(&mut self) {
                self.0.fetch_sub(1, Release);
            }
        }
        // A replay takes the lock too. So it either sees this, or is among the conflicts.
        self.loans.fetch_add(1, Relaxed);
        let _loan = Loan(&self.loans);
        let conflicts = self.context.state().registry.conflicts(access);
        conflicts.iter().try_for_each(Milestone::wait).map(|()| borrower())
    }

    pub fn is_lent(&self) -> bool {
        self.loans.load(Acquire) > 0
    }

    /// Registered memory has none, since its views last as long as any registration of it.
    pub fn serial(&self) -> Serial {
        match self.key {
            Some(RegionKey::Owned { serial, .. }) => serial,
            _ => Serial::NONE,
        }
    }

    /// Keeps registered memory from waiting when it is dropped.
    pub fn detach(&mut self) {
        if self.memory.is_none() {
            self.unregister();
        }
    }

    /// Makes its views stale, though a graph may keep the memory.
    pub fn disown(&self) {
        self.key.iter().for_each(|&key| self.context.state().registry.renumber(key));
    }

    fn unregister(&mut self) -> Option<Region> {
        let key = self.key.take()?;
        self.context.state().registry.remove(key)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if let Some(region) = self.unregister() {
            // A wait fails only if the context is lost, and then nothing is running.
            region.users().for_each(|work| drop(work.wait()));
        }
    }
}
