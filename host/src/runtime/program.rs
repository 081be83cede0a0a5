//! A module's code, and what the host has learnt of it.

use std::collections::HashMap;
use std::mem::offset_of;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};

use dynpar_device::abi::{KernelInfo, Outcome};

use super::lock;
use crate::backend::{Code, Queue};
use crate::{Limits, Result, failure};

/// No kernel's name is longer. It bounds the damage of an outcome that a wild write has spoilt.
const MAX_NAME_BYTES: usize = 4096;

/// Dropping it may wait for the device.
pub(crate) struct Program {
    pub code: Box<dyn Code>,
    /// Of the kernels that have been met in its outcomes.
    names: Mutex<HashMap<u64, String>>,
    /// The threads that have panicked in it, and so never freed what they held.
    panics: AtomicU64,
}

impl Program {
    pub fn new(code: Box<dyn Code>) -> Arc<Self> {
        Arc::new(Self { code, names: Mutex::default(), panics: AtomicU64::new(0) })
    }

    /// The failure in the outcome of a launch of `root`. Ask once for each launch.
    pub(super) fn check(
        &self,
        service: &dyn Queue,
        outcome: &Outcome,
        root: &str,
        limits: &Limits,
    ) -> Result<()> {
        let earlier_panics = self.panics.fetch_add(outcome.panics, SeqCst);
        failure::check(outcome, root, limits, earlier_panics, |address| self.name_at(service, root, address))
    }

    /// The name of the kernel whose `KernelInfo` is at a device address. 0 stands for the root.
    pub(super) fn name_at(&self, service: &dyn Queue, root: &str, address: u64) -> String {
        if address == 0 {
            return root.to_owned();
        }
        let read = || read_name(service, address).unwrap_or_else(|_| format!("kernel at {address:#x}"));
        lock(&self.names).entry(address).or_insert_with(read).clone()
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        if *self.panics.get_mut() > 0 {
            // SAFETY: every launch keeps its program until it is over.
            unsafe { self.code.free_heap() };
        }
    }
}

fn read_name(service: &dyn Queue, address: u64) -> Result<String> {
    let mut info = [0; size_of::<KernelInfo>()];
    // SAFETY: the device crate reports only the addresses of a loaded module's `KernelInfo`s.
    unsafe { service.read(address, &mut info) }?;
    let text: u64 = bytemuck::pod_read_unaligned(&info[offset_of!(KernelInfo, name)..][..8]);
    let len: u32 = bytemuck::pod_read_unaligned(&info[offset_of!(KernelInfo, name_len)..][..4]);
    let mut name = vec![0; MAX_NAME_BYTES.min(len as usize)];
    // SAFETY: a `KernelInfo` points at its name.
    unsafe { service.read(text, &mut name) }?;
    Ok(String::from_utf8_lossy(&name).into_owned())
}
