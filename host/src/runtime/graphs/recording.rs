//! All that the work in one graph uses, which must stay where it is for as long as the graph can run.

use std::mem::offset_of;
use std::ops::Range;
use std::sync::{Arc, LazyLock, Weak};

use bytemuck::Zeroable;
use dynpar_device::abi::{Arena, Capacity, Outcome};

use crate::backend::sweep::{HEAD_WORDS, Mailbox, Sweep, Watched};
use crate::backend::{Memory, Pattern, Queue};
use crate::runtime::{Allocation, DeviceState, Program, Registry, Request, Unreported, Use, arenas};
use crate::{Error, Limits, Result, failure};

/// How many launches' memory is allocated at once, and how many one sweep covers.
const CHUNK: usize = 32;

/// Drop it without the context's lock.
pub(in crate::runtime) struct Recording {
    pub owner: Arc<Unreported>,
    pub uses: Vec<Use>,
    pub buffers: Vec<Arc<Allocation>>,
    launches: Vec<Recorded>,
    /// How many of them have a sweep behind them.
    swept: usize,
    chunks: Vec<Chunk>,
    /// Its launches run one after another, so those that ask for the same share one.
    arenas: Vec<(Capacity, Memory)>,
    constants: Vec<Memory>,
}

struct Recorded {
    program: Arc<Program>,
    kernel: &'static str,
    limits: Limits,
}

struct Chunk {
    watched: Memory,
    mailboxes: Memory,
    mailboxes_on_host: usize,
}

/// Which words of an outcome mean a failure. Asking the code that reads outcomes keeps the two in step.
static FAILURE_MASK: LazyLock<[u64; HEAD_WORDS]> = LazyLock::new(|| {
    std::array::from_fn(|word| {
        let mut outcome = [Outcome::zeroed()];
        bytemuck::cast_slice_mut::<_, u64>(&mut outcome)[word] = 1;
        let checked = failure::check(&outcome[0], "", &Limits::new(), 0, |_| String::new());
        if checked.is_err() { u64::MAX } else { 0 }
    })
});

impl Recording {
    pub fn new(owner: Arc<Unreported>) -> Self {
        let (uses, buffers, launches, chunks, arenas, constants) = Default::default();
        Self { owner, uses, buffers, launches, swept: 0, chunks, arenas, constants }
    }

    /// Keeps the buffers behind `uses` alive, and gives the headers of the worklists among them.
    pub fn keep(&mut self, registry: &mut Registry, name: &str, uses: &[Use]) -> Result<Vec<Range<u64>>> {
        let mut headers = Vec::new();
        for access in uses {
            if !self.uses.contains(&access.unnumbered()) {
                self.uses.push(access.unnumbered());
            }
            let Some((buffer, header)) = registry.owner(access) else { continue };
            headers.extend(header);
            if !self.keeps(&buffer) {
                // Another thread may be dropping it just now.
                self.buffers.push(buffer.upgrade().ok_or_else(|| Error::StaleView { kernel: name.into() })?);
            }
        }
        Ok(headers)
    }

    pub fn keeps(&self, buffer: &Weak<Allocation>) -> bool {
        self.buffers.iter().any(|kept| Arc::as_ptr(kept) == buffer.as_ptr())
    }

    /// The address of a copy of `bytes` on the device. They must be pageable.
    pub fn constant(&mut self, context: &DeviceState, bytes: &[u8]) -> Result<u64> {
        let memory = context.driver.allocate(bytes.len() as u64)?;
        let address = memory.address;
        self.constants.push(memory);
        // SAFETY: the memory is new, and has that size.
        unsafe { write(context, address, bytes) }.map(|()| address)
    }

    /// The addresses of an outcome for the launch, and of an arena if it needs one.
    pub fn equip(
        &mut self,
        context: &DeviceState,
        request: &Request,
        headers: Vec<Range<u64>>,
    ) -> Result<(u64, Option<u64>)> {
        let capacity = request.needs.capacity(&request.limits);
        let arena = capacity.map(|capacity| self.arena(context, capacity)).transpose()?;
        if self.launches.len() == self.chunks.len() * CHUNK {
            self.chunks.push(Chunk::new(context)?);
        }
        let address = self.part(self.launches.len(), 1).watched;

        let mut watched = Box::new(Watched { failure_mask: *FAILURE_MASK, ..Watched::zeroed() });
        watched.outcome.alarm = address + offset_of!(Watched, alarm) as u64;
        let outcome = address + 8..address + size_of::<Outcome>() as u64;
        let fixed_part = |arena| {
            arena + size_of::<Capacity>().next_multiple_of(8) as u64..arena + size_of::<Arena>() as u64
        };
        // A launch's arguments have room for far fewer worklists than there are places.
        for (place, wipe) in
            watched.wipes.iter_mut().zip([outcome].into_iter().chain(arena.map(fixed_part)).chain(headers))
        {
            *place = [wipe.start, wipe.end];
        }
        // SAFETY: that part of the chunk is not in use yet.
        unsafe { write(context, address, bytemuck::bytes_of(&*watched)) }?;
        self.launches.push(Recorded {
            program: request.program.clone(),
            kernel: request.kernel,
            limits: request.limits,
        });
        Ok((address, arena))
    }

    fn arena(&mut self, context: &DeviceState, capacity: Capacity) -> Result<u64> {
        if let Some((_, memory)) = self.arenas.iter().find(|(other, _)| *other == capacity) {
            return Ok(memory.address);
        }
        let memory = context.driver.allocate(capacity.bytes())?;
        let (address, service) = (memory.address, &*context.outcomes.service);
        // SAFETY: the memory is new, has that size, and outlasts the wait.
        unsafe { arenas::lay_out(service, address, capacity) }.and_then(|()| service.synchronize())?;
        self.arenas.push((capacity, memory));
        Ok(address)
    }

    /// Some launches of one chunk.
    fn part(&self, first: usize, len: usize) -> Sweep {
        let (chunk, nth) = (&self.chunks[first / CHUNK], first % CHUNK);
        Sweep {
            watched: chunk.watched.address + (nth * size_of::<Watched>()) as u64,
            mailboxes: chunk.mailboxes.address + (nth * size_of::<Mailbox>()) as u64,
            len: len as u32,
        }
    }

    /// Puts a sweep behind the launches that have none yet. `queue` must be the one that has recorded them.
    pub fn sweep(&mut self, queue: &dyn Queue) -> Result<()> {
        while self.swept < self.launches.len() {
            let len = (self.launches.len() - self.swept).min(CHUNK - self.swept % CHUNK);
            // SAFETY: this recording keeps the arrays, the arenas and the worklists.
            unsafe { queue.sweep(self.part(self.swept, len)) }?;
            self.swept += len;
        }
        Ok(())
    }

    /// Empties the mailboxes, and gives the failure of the first launch that had one.
    pub fn take_failure(&self, service: &dyn Queue) -> Option<Error> {
        let mailboxes = self.chunks.iter().flat_map(Chunk::mailboxes);
        let failures = self.launches.iter().zip(mailboxes).filter_map(|(launch, mailbox)| {
            launch.program.check(service, &*mailbox.take()?, launch.kernel, &launch.limits).err()
        });
        failures.reduce(|first, _| first)
    }

    /// Does what a sweep does after a failure, for one that no outcome shows.
    ///
    /// # Safety
    ///
    /// No replay may be under way.
    pub unsafe fn repair(&self, service: &dyn Queue) -> Result<()> {
        for nth in 0..self.launches.len() {
            let mut watched = Box::new(Watched::zeroed());
            // SAFETY: this recording keeps the array and the ranges, and the caller vouches that they are idle.
            unsafe {
                service.read(self.part(nth, 1).watched, bytemuck::bytes_of_mut(&mut *watched))?;
                watched
                    .wipes()
                    .try_for_each(|(start, bytes)| service.fill(start, bytes, Pattern::Byte(0)))?;
            }
        }
        service.synchronize()
    }
}

impl Chunk {
    fn new(context: &DeviceState) -> Result<Self> {
        let watched = context.driver.allocate(size_of::<[Watched; CHUNK]>() as u64)?;
        let (mailboxes, mailboxes_on_host) =
            context.driver.allocate_mapped(size_of::<[Mailbox; CHUNK]>() as u64)?;
        // SAFETY: the memory is new, and has that size.
        unsafe { (mailboxes_on_host as *mut Mailbox).write_bytes(0, CHUNK) };
        Ok(Self { watched, mailboxes, mailboxes_on_host })
    }

    fn mailboxes(&self) -> &[Mailbox; CHUNK] {
        // SAFETY: this chunk keeps the memory, which holds only atomics.
        unsafe { &*(self.mailboxes_on_host as *const _) }
    }
}

/// Writes now, and not in the graph.
///
/// # Safety
///
/// The target must be live, and out of use.
unsafe fn write(context: &DeviceState, target: u64, bytes: &[u8]) -> Result<()> {
    let service = &context.outcomes.service;
    // SAFETY: the caller's promise, and the copy is over before the borrow is.
    unsafe { service.write(target, bytes) }.and_then(|()| service.synchronize())
}
