//! A CPU device for testing the host: like a GPU's, its streams hold work that has not run yet.
//!
//! Nothing runs until the host waits. Work then runs in *rounds*, in which each stream goes as far as its
//! next host launch. The launches of a round are in no order with each other, so they count against the pool
//! of pending launches together. The newest goes first, which shows up any ordering that the host left out.

use std::any::Any;
use std::cmp::Reverse;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::Tape;
use super::machine::{Cpu, Prepared, Runner};
use crate::backend::sweep::Sweep;
use crate::backend::{Call, Code, DeviceLimit, Driver, Memory, Pattern, Queue, QueueKind, Source};
use crate::runtime::lock;
use crate::{DeviceInfo, Error, Result, Route};

/// The device, and equally each of its modules.
#[derive(Clone)]
pub(crate) struct Held {
    cpu: Cpu,
    backlog: Arc<Mutex<Backlog>>,
}

struct HeldQueue {
    device: Held,
    stream: usize,
}

/// A write, a copy, a fill or a sweep.
type Transfer = Box<dyn FnOnce(&Cpu) -> Result<()> + Send>;

enum Work {
    /// Waits until that many pieces of another stream's work are done.
    Follow {
        stream: usize,
        count: u64,
    },
    Transfer(Transfer),
    Launch(Prepared),
}

#[derive(Default)]
struct Stream {
    work: VecDeque<Work>,
    done: u64,
    /// When work was last added, on the backlog's clock.
    last_added: u64,
    /// For the next wait to return.
    error: Option<Error>,
}

#[derive(Default)]
struct Backlog {
    streams: Vec<Stream>,
    clock: u64,
}

impl Backlog {
    fn run_round(&mut self, cpu: &Cpu) {
        let done: Vec<_> = self.streams.iter().map(|stream| stream.done).collect();
        let is_ready =
            |work: &mut Work| !matches!(*work, Work::Follow { stream, count } if done[stream] < count);
        let mut streams: Vec<_> = self.streams.iter_mut().collect();
        streams.sort_by_key(|stream| Reverse(stream.last_added));
        let mut free_slots = lock(&cpu.limits).0;
        for stream in streams {
            while let Some(work) = stream.work.pop_front_if(is_ready) {
                let ends_turn = matches!(work, Work::Launch(_));
                let result = match work {
                    Work::Follow { .. } => Ok(()),
                    Work::Transfer(transfer) => transfer(cpu),
                    Work::Launch(grids) => {
                        let machine = &mut *lock(&cpu.machine);
                        machine.set_pending_limit(free_slots);
                        // SAFETY: the caller of `add` vouched for the run, until the work is done.
                        let result = unsafe { grids.run(machine) };
                        free_slots -= machine.peak_pending();
                        result
                    }
                };
                stream.done += 1;
                stream.error = stream.error.take().or(result.err());
                if ends_turn {
                    break;
                }
            }
        }
    }
}

impl Held {
    pub fn new() -> Self {
        Self { cpu: Cpu::new(dynpar_cpu::Mode::Scheduled, None), backlog: Arc::default() }
    }
}

impl Driver for Held {
    fn info(&self) -> Result<DeviceInfo> {
        self.cpu.info()
    }

    fn allocate(&self, bytes: u64) -> Result<Memory> {
        self.cpu.allocate(bytes)
    }

    fn allocate_mapped(&self, bytes: u64) -> Result<(Memory, usize)> {
        self.cpu.allocate_mapped(bytes)
    }

    fn queue(&self, kind: QueueKind) -> Result<Box<dyn Queue>> {
        match kind {
            QueueKind::Ordinary => {}
            QueueKind::Recording => return Ok(Box::new(Tape::new(self.clone()))),
            _ => return self.cpu.queue(kind),
        }
        let streams = &mut lock(&self.backlog).streams;
        streams.push(Stream::default());
        Ok(Box::new(HeldQueue { device: self.clone(), stream: streams.len() - 1 }))
    }

    fn load(&self, source: Source) -> Result<Box<dyn Code>> {
        self.cpu.load(source).map(|_| Box::new(self.clone()) as _)
    }

    fn stack_bytes(&self) -> Result<u32> {
        self.cpu.stack_bytes()
    }

    fn set_limit(&self, limit: DeviceLimit) -> Result<()> {
        let mut backlog = lock(&self.backlog);
        while backlog.streams.iter().any(|stream| !stream.work.is_empty()) {
            backlog.run_round(&self.cpu);
        }
        self.cpu.set_limit(limit)
    }
}

impl HeldQueue {
    fn of(queue: &dyn Queue) -> &Self {
        (queue as &dyn Any).downcast_ref().expect("the queue is one of this device's streams")
    }

    fn add(&self, work: Work) -> Result<()> {
        let Backlog { streams, clock } = &mut *lock(&self.device.backlog);
        *clock += 1;
        streams[self.stream].last_added = *clock;
        streams[self.stream].work.push_back(work);
        Ok(())
    }

    fn transfer(&self, transfer: impl FnOnce(&Cpu) -> Result<()> + Send + 'static) -> Result<()> {
        self.add(Work::Transfer(Box::new(transfer)))
    }
}

impl Queue for HeldQueue {
    fn seal(&self) -> Result<bool> {
        Ok(false)
    }

    fn synchronize(&self) -> Result<()> {
        let mut backlog = lock(&self.device.backlog);
        while !backlog.streams[self.stream].work.is_empty() {
            backlog.run_round(&self.device.cpu);
        }
        backlog.streams[self.stream].error.take().map_or(Ok(()), Err)
    }

    fn is_done(&self) -> Result<bool> {
        let stream = &lock(&self.device.backlog).streams[self.stream];
        Ok(stream.work.is_empty() && stream.error.is_none())
    }

    fn follow(&self, earlier: &dyn Queue) -> Result<()> {
        let stream = Self::of(earlier).stream;
        let count = {
            let earlier = &lock(&self.device.backlog).streams[stream];
            earlier.done + earlier.work.len() as u64
        };
        self.add(Work::Follow { stream, count })
    }

    fn stopwatch(&self) -> Result<Box<dyn FnOnce() -> Result<Duration> + '_>> {
        self.synchronize()?;
        let start = Instant::now();
        Ok(Box::new(move || self.synchronize().map(|()| start.elapsed())))
    }

    fn handle(&self) -> Option<usize> {
        None
    }

    unsafe fn write(&self, target: u64, bytes: &[u8]) -> Result<()> {
        let staged = bytes.to_vec();
        // SAFETY: the caller vouches for the target until the work is done.
        self.transfer(move |cpu| unsafe { cpu.write(target, &staged) })
    }

    unsafe fn read(&self, source: u64, bytes: &mut [u8]) -> Result<()> {
        self.synchronize()?;
        // SAFETY: the caller vouches for the source.
        unsafe { self.device.cpu.read(source, bytes) }
    }

    unsafe fn copy(&self, target: u64, source: u64, bytes: u64) -> Result<()> {
        // SAFETY: the caller vouches for both ranges until the work is done.
        self.transfer(move |cpu| unsafe { cpu.copy(target, source, bytes) })
    }

    unsafe fn sweep(&self, sweep: Sweep) -> Result<()> {
        // SAFETY: the caller vouches for the memory until the work is done.
        self.transfer(move |cpu| unsafe { cpu.sweep(sweep) })
    }

    unsafe fn fill(&self, target: u64, bytes: u64, pattern: Pattern) -> Result<()> {
        // SAFETY: the caller vouches for the range until the work is done.
        self.transfer(move |cpu| unsafe { cpu.fill(target, bytes, pattern) })
    }
}

impl Code for Held {
    fn architecture(&self) -> Option<u32> {
        self.cpu.architecture()
    }

    fn route(&self) -> Option<Route> {
        self.cpu.route()
    }

    fn resident_blocks(&self, call: &Call) -> Result<u32> {
        self.cpu.resident_blocks(call)
    }

    unsafe fn launch(&self, queue: &dyn Queue, calls: &[Call]) -> Result<()> {
        // SAFETY: the caller vouches for the parameters and the run.
        unsafe { self.add(queue, Prepared::new(calls)?) }
    }
}

impl Runner for Held {
    unsafe fn add(&self, queue: &dyn Queue, grids: Prepared) -> Result<()> {
        HeldQueue::of(queue).add(Work::Launch(grids))
    }
}
