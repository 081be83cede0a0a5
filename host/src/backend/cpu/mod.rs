//! The CPU back end. Work runs before the call that adds it returns, so queues are always empty.

mod held;
mod machine;
mod tape;

use std::alloc::{Layout, alloc, dealloc};
use std::time::{Duration, Instant};

pub(crate) use held::Held;
pub(crate) use machine::Cpu;
pub(super) use tape::Tape;

use super::sweep::Sweep;
use super::{
    ALIGNMENT, Code, DeviceLimit, Driver, MAX_STACK_BYTES, Memory, Pattern, Queue, QueueKind, Source,
};
use crate::runtime::lock;
use crate::{Backend, DeviceInfo, Error, Result};

/// Grids that fill the device are sized by this. It is fixed so that a seed gives the same run on
/// every machine.
const MULTIPROCESSORS: u32 = 4;

impl Driver for Cpu {
    fn info(&self) -> Result<DeviceInfo> {
        let (pending_limit, heap_bytes) = *lock(&self.limits);
        Ok(DeviceInfo {
            backend: Backend::Cpu,
            name: self.name(),
            ordinal: None,
            driver_version: None,
            compute_capability: None,
            multiprocessors: MULTIPROCESSORS,
            memory_bytes: None,
            pending_limit,
            heap_bytes,
        })
    }

    fn allocate(&self, bytes: u64) -> Result<Memory> {
        let size = usize::try_from(bytes.max(1)).unwrap_or(usize::MAX);
        let layout =
            Layout::from_size_align(size, ALIGNMENT as usize).map_err(|_| Error::OutOfMemory { bytes })?;
        // SAFETY: the size is not 0.
        match unsafe { alloc(layout) } as u64 {
            0 => Err(Error::OutOfMemory { bytes }),
            address => {
                let runaway = self.runaway.clone();
                let free = move || {
                    if runaway.get().is_none() {
                        // SAFETY: it was allocated with this layout, and is freed once.
                        unsafe { dealloc(address as *mut u8, layout) }
                    }
                };
                Ok(Memory::new(address, bytes, free))
            }
        }
    }

    fn allocate_mapped(&self, bytes: u64) -> Result<(Memory, usize)> {
        let memory = self.allocate(bytes)?;
        let host = memory.address as usize;
        Ok((memory, host))
    }

    fn queue(&self, kind: QueueKind) -> Result<Box<dyn Queue>> {
        match kind {
            QueueKind::Adopted(_) | QueueKind::Relay { .. } => Err(Error::NeedsGpu { what: "a CUDA stream" }),
            QueueKind::Recording => Ok(Box::new(Tape::new(self.clone()))),
            QueueKind::Ordinary | QueueKind::Service => Ok(Box::new(self.clone())),
        }
    }

    fn load(&self, source: Source) -> Result<Box<dyn Code>> {
        if source.image.is_none() || !source.foreign_ptx.is_empty() {
            return Err(Error::NeedsGpu { what: "foreign PTX" });
        }
        Ok(Box::new(self.clone()))
    }

    fn stack_bytes(&self) -> Result<u32> {
        Ok(MAX_STACK_BYTES)
    }

    fn set_limit(&self, limit: DeviceLimit) -> Result<()> {
        match limit {
            DeviceLimit::PendingLaunches(launches) => {
                lock(&self.machine).set_pending_limit(launches);
                lock(&self.limits).0 = launches;
            }
            DeviceLimit::HeapBytes(bytes) => lock(&self.limits).1 = bytes,
            // Its stacks are as large as a GPU's can be.
            DeviceLimit::StackBytes(_) => {}
        }
        Ok(())
    }
}

impl Queue for Cpu {
    fn seal(&self) -> Result<bool> {
        Ok(true)
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    fn is_done(&self) -> Result<bool> {
        Ok(true)
    }

    fn follow(&self, _: &dyn Queue) -> Result<()> {
        Ok(())
    }

    fn stopwatch(&self) -> Result<Box<dyn FnOnce() -> Result<Duration> + '_>> {
        let start = Instant::now();
        Ok(Box::new(move || Ok(start.elapsed())))
    }

    fn handle(&self) -> Option<usize> {
        None
    }

    unsafe fn write(&self, target: u64, bytes: &[u8]) -> Result<()> {
        // SAFETY: the caller vouches for the target.
        unsafe { self.copy(target, bytes.as_ptr() as u64, bytes.len() as u64) }
    }

    unsafe fn read(&self, source: u64, bytes: &mut [u8]) -> Result<()> {
        // SAFETY: the caller vouches for the source.
        unsafe { self.copy(bytes.as_mut_ptr() as u64, source, bytes.len() as u64) }
    }

    unsafe fn copy(&self, target: u64, source: u64, bytes: u64) -> Result<()> {
        let _idle = self.idle()?;
        // SAFETY: the caller vouches for both ranges, and no kernel is running.
        unsafe { std::ptr::copy(source as *const u8, target as *mut u8, bytes as usize) };
        Ok(())
    }

    unsafe fn sweep(&self, sweep: Sweep) -> Result<()> {
        let _idle = self.idle()?;
        // SAFETY: the caller vouches for the memory, and no kernel is running.
        unsafe { sweep.run_on_host() };
        Ok(())
    }

    unsafe fn fill(&self, target: u64, bytes: u64, pattern: Pattern) -> Result<()> {
        let _idle = self.idle()?;
        // SAFETY: the caller vouches for the range and its alignment, and no kernel is running.
        unsafe {
            match pattern {
                Pattern::Byte(byte) => (target as *mut u8).write_bytes(byte, bytes as usize),
                Pattern::Word(word) => {
                    (0..bytes as usize / 4).for_each(|at| (target as *mut u32).add(at).write(word))
                }
            }
        }
        Ok(())
    }
}
