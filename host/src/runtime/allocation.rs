//! The memory behind a buffer, and its place in the registry.

use std::sync::Arc;

use dynpar_device::abi::Serial;

use super::{DeviceState, Region, RegionKey};
use crate::backend::Memory;

/// Dropping it takes the context's lock, and waits for the work that uses it.
pub(crate) struct Allocation {
    context: Arc<DeviceState>,
    /// None if it has no bytes.
    key: Option<RegionKey>,
    /// None if somebody else owns it.
    memory: Option<Memory>,
}

impl Allocation {
    pub fn new(context: &Arc<DeviceState>, region: Option<Region>, memory: Option<Memory>) -> Self {
        let key = region.map(|region| context.state().registry.insert(region, memory.is_some()));
        Self { context: context.clone(), key, memory }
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
