//! The CUDA back end.

mod code;
mod detour;
mod entries;
mod queue;
mod route;
mod suspects;
mod sweep;
mod sys;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use detour::{Detour, Lanes};
use sys::{Attribute, Event, Limit, Primary};

use super::commons::Commons;
use super::{Code, DeviceLimit, Driver, Memory, Queue, QueueKind, Seat, Source};
use crate::{Backend, DeviceInfo, Error, Result};

const PENDING_LAUNCHES: Limit = Limit::CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT;
const STACK_BYTES: Limit = Limit::CU_LIMIT_STACK_SIZE;
const HEAP_BYTES: Limit = Limit::CU_LIMIT_MALLOC_HEAP_SIZE;

/// A GPU, through its primary context: the one that cust, PyTorch and CuPy use.
pub(crate) struct Cuda {
    context: Primary,
    ordinal: u32,
    seat: Seat,
    lanes: Arc<Lanes>,
}

impl Cuda {
    pub fn open(ordinal: u32) -> Result<Self> {
        match sys::init()? {
            0 => Err(Error::NoGpu { detail: "it lists none".into() }),
            count if ordinal >= count => Err(Error::NoSuchGpu { ordinal, count }),
            _ => {
                let context = Primary::retain(ordinal)?;
                Ok(Self {
                    context,
                    ordinal,
                    seat: take_seat(context, Commons::of_gpu(ordinal))?,
                    lanes: Lanes::new(),
                })
            }
        }
    }

    /// The GPU of `context`, or else of the calling thread's current one.
    pub fn ordinal_of(context: Option<&cust::context::Context>) -> Result<u32> {
        sys::init()?;
        context.map_or_else(sys::current_ordinal, sys::ordinal_of)
    }
}

fn take_seat(context: Primary, commons: &'static Commons) -> Result<Seat> {
    let (_current, _locked) = (context.enter()?, commons.lock());
    let copy = commons.copies.load(Relaxed) + 1;
    if copy == 1 {
        commons.slots.store(pending_limit()?, Relaxed);
    } else if copy == 2 {
        // The first copy had no need to keep an event behind its launches.
        if commons.has_launched.load(Relaxed) {
            sys::synchronize_context()?;
        }
        commons.event.store(Event::create(false)?.leak(), Relaxed);
    }
    commons.copies.store(copy, Relaxed);
    Ok(Seat { commons, copy })
}

fn pending_limit() -> Result<u32> {
    sys::limit(PENDING_LAUNCHES).map(|launches| u32::try_from(launches).unwrap_or(u32::MAX))
}

impl Driver for Cuda {
    fn seat(&self) -> Option<Seat> {
        Some(self.seat)
    }

    fn info(&self) -> Result<DeviceInfo> {
        let _current = self.context.enter()?;
        let attribute = |attribute| self.context.attribute(attribute);
        Ok(DeviceInfo {
            backend: Backend::Cuda,
            name: self.context.name()?,
            ordinal: Some(self.ordinal),
            driver_version: Some(sys::driver_version()?),
            compute_capability: Some((
                attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
                attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            )),
            multiprocessors: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            memory_bytes: Some(self.context.memory_bytes()? as u64),
            pending_limit: pending_limit()?,
            heap_bytes: sys::limit(HEAP_BYTES)? as u64,
        })
    }

    fn make_current(&self) -> Result<()> {
        self.context.make_current()
    }

    fn allocate(&self, bytes: u64) -> Result<Memory> {
        let context = self.context;
        let _current = context.enter_relaxed()?;
        let address = sys::allocate(bytes.max(1) as usize)?;
        Ok(Memory::new(address, bytes, move || {
            let _current = context.enter_relaxed();
            // SAFETY: a `Memory` is freed once, after the work that uses it.
            unsafe { sys::free(address) };
        }))
    }

    fn allocate_mapped(&self, bytes: u64) -> Result<(Memory, usize)> {
        let context = self.context;
        let _current = context.enter_relaxed()?;
        let (host, address) = sys::allocate_mapped(bytes.max(1) as usize)?;
        let memory = Memory::new(address, bytes, move || {
            let _current = context.enter_relaxed();
            // SAFETY: a `Memory` is freed once, after the work that uses it.
            unsafe { sys::free_mapped(host) };
        });
        Ok((memory, host))
    }

    fn queue(&self, kind: QueueKind) -> Result<Box<dyn Queue>> {
        let detour = matches!(kind, QueueKind::Ordinary).then(|| Detour::new(self.lanes.clone()));
        Ok(Box::new(queue::CudaQueue::new(self.context, kind, detour)?))
    }

    fn load(&self, source: Source) -> Result<Box<dyn Code>> {
        Ok(Box::new(code::CudaCode::load(self.context, &self.info()?, source)?))
    }

    fn stack_bytes(&self) -> Result<u32> {
        let _current = self.context.enter()?;
        Ok(sys::limit(STACK_BYTES)? as u32)
    }

    fn set_limit(&self, limit: DeviceLimit) -> Result<()> {
        let (limit, value) = match limit {
            DeviceLimit::PendingLaunches(launches) => (PENDING_LAUNCHES, launches as usize),
            DeviceLimit::HeapBytes(bytes) => (HEAP_BYTES, bytes as usize),
            DeviceLimit::StackBytes(bytes) => (STACK_BYTES, bytes as usize),
        };
        let _current = self.context.enter()?;
        sys::synchronize_context()?;
        let before = sys::limit(limit)?;
        if before == value {
            return Ok(());
        }
        // A reservation that fails can leave the context with none, so the old one is made again.
        sys::set_limit(limit, value).inspect_err(|_| drop(sys::set_limit(limit, before)))
    }
}
