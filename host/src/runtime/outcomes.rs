//! The pool of outcomes. Each has an alarm word in host memory, so that learning that a launch went
//! well takes no copy. Used outcomes are cleaned in batches, not by the launch that needs one.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use bytemuck::Zeroable;
use dynpar_device::abi::Outcome;

use super::lock;
use crate::Result;
use crate::backend::{Driver, Memory, Queue};
use crate::report::IndexCounts;

/// How many are allocated at once.
const CHUNK: usize = 64;

const STRIDE: u64 = (size_of::<Outcome>() as u64).next_multiple_of(256);

/// A chunk's outcomes are followed by a clean copy of them, since copying on the device is far quicker than to it.
const CHUNK_BYTES: u64 = CHUNK as u64 * STRIDE;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    address: u64,
    alarm_on_host: usize,
}

impl Place {
    fn alarm(&self) -> &AtomicU32 {
        // SAFETY: an aligned word of a chunk, which the pool keeps for as long as any slot lives.
        unsafe { AtomicU32::from_ptr(self.alarm_on_host as *mut u32) }
    }
}

#[derive(Default)]
struct Places {
    clean: Vec<Place>,
    used: Vec<Place>,
    chunks: Vec<[Memory; 2]>,
}

pub(super) struct Outcomes {
    /// For copies that must not wait behind anybody's kernels.
    pub service: Box<dyn Queue>,
    places: Mutex<Places>,
    unread: Mutex<Vec<Weak<Unread>>>,
}

/// One launch's outcome. Drop it only once the launch is over.
pub(super) struct Slot {
    pub pool: Arc<Outcomes>,
    place: Place,
    /// Whether the launch writes to it even when all goes well.
    is_written: bool,
}

/// The outcome of a launch that has nothing to tell but counts of indices, which few callers ask for.
pub(crate) struct Unread {
    slot: Mutex<Option<Slot>>,
    counts: OnceLock<IndexCounts>,
}

impl Unread {
    /// The first call copies them from the device. If the context has been lost since, they are zeros.
    pub fn counts(&self) -> IndexCounts {
        let read = || Some(IndexCounts::of(&*lock(&self.slot).take()?.read().ok()?));
        *self.counts.get_or_init(|| read().unwrap_or_default())
    }
}

impl Outcomes {
    pub fn new(service: Box<dyn Queue>) -> Self {
        Self { service, places: Mutex::default(), unread: Mutex::default() }
    }

    pub fn has_clean(&self) -> bool {
        !lock(&self.places).clean.is_empty()
    }

    pub fn take(self: &Arc<Self>, driver: &dyn Driver, is_written: bool) -> Result<Slot> {
        let mut places = lock(&self.places);
        loop {
            if let Some(place) = places.clean.pop() {
                return Ok(Slot { pool: self.clone(), place, is_written });
            }
            if places.used.len() < CHUNK / 2 {
                places.grow(driver, &*self.service)?;
            }
            self.clean(&mut places)?;
        }
    }

    /// Frees the chunks that no launch uses, but for one.
    pub fn shrink(&self) {
        let mut places = lock(&self.places);
        let Places { clean, used, chunks } = &mut *places;
        let is_unused = |[outcomes, _]: &mut [Memory; 2]| {
            let holds = |place: &Place| place.address.wrapping_sub(outcomes.address) < CHUNK_BYTES;
            let is_unused = clean.iter().chain(&*used).filter(|place| holds(place)).count() == CHUNK;
            if is_unused {
                clean.retain(|place| !holds(place));
                used.retain(|place| !holds(place));
            }
            is_unused
        };
        let unused: Vec<_> = chunks.extract_if(chunks.len().min(1).., is_unused).collect();
        drop(places);
        drop(unused);
    }

    /// Neighbours are cleaned by one copy.
    fn clean(&self, places: &mut Places) -> Result<()> {
        places.used.sort_unstable();
        let adjacent =
            |a: &Place, b: &Place| a.address + STRIDE == b.address && a.alarm_on_host + 4 == b.alarm_on_host;
        for run in places.used.chunk_by(adjacent) {
            run.iter().for_each(|place| place.alarm().store(0, Relaxed));
            let (address, bytes) = (run[0].address, run.len() as u64 * STRIDE);
            // SAFETY: the run is part of one chunk that no launch uses, and so is its clean copy.
            unsafe { self.service.copy(address, address + CHUNK_BYTES, bytes) }?;
        }
        self.service.synchronize()?;
        places.clean.extend(places.used.drain(..).rev());
        Ok(())
    }
}

impl Places {
    fn grow(&mut self, driver: &dyn Driver, service: &dyn Queue) -> Result<()> {
        let outcomes = driver.allocate(2 * CHUNK_BYTES)?;
        // The spare word keeps the alarms of two chunks from ever looking like neighbours.
        let (alarms, host) = driver.allocate_mapped(4 * (CHUNK as u64 + 1))?;
        let mut clean = vec![0; CHUNK_BYTES as usize];
        for (alarm, outcome) in (alarms.address..).step_by(4).zip(clean.chunks_mut(STRIDE as usize)) {
            outcome[std::mem::offset_of!(Outcome, alarm)..][..8].copy_from_slice(&alarm.to_ne_bytes());
        }
        // SAFETY: the second half of the new memory, and the bytes are pageable.
        unsafe { service.write(outcomes.address + CHUNK_BYTES, &clean) }?;
        self.used.extend((0..CHUNK).map(|index| Place {
            address: outcomes.address + index as u64 * STRIDE,
            alarm_on_host: host + 4 * index,
        }));
        self.chunks.push([outcomes, alarms]);
        Ok(())
    }
}

impl Slot {
    pub fn address(&self) -> u64 {
        self.place.address
    }

    pub fn is_alarmed(&self) -> bool {
        self.place.alarm().load(Acquire) != 0
    }

    /// Keeps it for a report to read. So that reports which are kept do not keep device memory, those
    /// that outlast a chunk's worth of later ones are read then.
    pub fn read_later(self) -> Arc<Unread> {
        let pool = self.pool.clone();
        let own = Arc::new(Unread { slot: Mutex::new(Some(self)), counts: OnceLock::new() });
        let mut unread = lock(&pool.unread);
        if unread.len() >= CHUNK {
            unread.drain(..).filter_map(|kept| kept.upgrade()).for_each(|kept| _ = kept.counts());
        }
        unread.push(Arc::downgrade(&own));
        own
    }

    /// Copies it from the device, once the launch is over.
    pub fn read(&self) -> Result<Box<Outcome>> {
        let mut outcome = Box::new(Outcome::zeroed());
        // SAFETY: the slot is live device memory of this size.
        unsafe { self.pool.service.read(self.place.address, bytemuck::bytes_of_mut(&mut *outcome)) }?;
        Ok(outcome)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut places = lock(&self.pool.places);
        if self.is_written || self.is_alarmed() { &mut places.used } else { &mut places.clean }
            .push(self.place);
    }
}
