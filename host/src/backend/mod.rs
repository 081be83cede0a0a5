//! The one place where the GPU and the CPU differ.
//!
//! A back end gives memory, ordered queues of work, and loaded code. Everything above it, from
//! budgets to reports, is the same for both.

pub(crate) mod commons;
pub(crate) mod cpu;
pub(crate) mod cuda;
pub(crate) mod sweep;

use std::any::Any;
use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use dynpar_device::__private::{argument_layout, name_of};
use dynpar_device::abi::{Entry, Fingerprint};
use dynpar_device::{ArgList, Grid, HostKernel};

use self::commons::Commons;
use self::sweep::Sweep;
use crate::{DeviceInfo, Error, Image, Result, Route};

/// What every allocation is aligned to.
pub(crate) const ALIGNMENT: u64 = 256;

/// The largest stack that CUDA gives a thread.
pub(crate) const MAX_STACK_BYTES: u32 = 512 * 1024;

/// A device.
pub(crate) trait Driver: Send + Sync {
    /// Describes it, with its limits as they are now.
    fn info(&self) -> Result<DeviceInfo>;

    /// None if no other copy of this crate can use the device.
    fn seat(&self) -> Option<Seat> {
        None
    }

    /// Makes its CUDA context the calling thread's.
    fn make_current(&self) -> Result<()> {
        Err(Error::NeedsGpu { what: "a CUDA context" })
    }

    /// At least one byte of device memory, which may hold anything.
    fn allocate(&self, bytes: u64) -> Result<Memory>;

    /// The same, in memory that the host reads with a plain load; and the host's address for it.
    fn allocate_mapped(&self, bytes: u64) -> Result<(Memory, usize)>;

    fn queue(&self, kind: QueueKind) -> Result<Box<dyn Queue>>;

    fn load(&self, source: Source) -> Result<Box<dyn Code>>;

    /// The size of each thread's stack.
    fn stack_bytes(&self) -> Result<u32>;

    /// Waits until the device is idle, then sets a limit.
    fn set_limit(&self, limit: DeviceLimit) -> Result<()>;
}

/// This copy of the crate, among those that have opened a GPU.
#[derive(Clone, Copy)]
pub(crate) struct Seat {
    pub commons: &'static Commons,
    pub copy: u32,
}

#[derive(Clone, Copy)]
pub(crate) enum DeviceLimit {
    PendingLaunches(u32),
    HeapBytes(u64),
    StackBytes(u32),
}

/// An allocation. Dropping it frees it, so its owner must first wait for the work that uses it.
pub(crate) struct Memory {
    pub address: u64,
    pub bytes: u64,
    free: Option<Box<dyn FnOnce() + Send + Sync>>,
}

impl Memory {
    fn new(address: u64, bytes: u64, free: impl FnOnce() + Send + Sync + 'static) -> Self {
        Self { address, bytes, free: Some(Box::new(free)) }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if let Some(free) = self.free.take() {
            free();
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum QueueKind {
    /// Ordered with CUDA's default stream, as cust's streams are.
    Ordinary,
    /// Ordered with nothing, for the runtime's own copies.
    Service,
    /// Keeps its launches, copies, fills and sweeps for [`Queue::finish`], and runs nothing.
    Recording,
    /// Somebody else's stream, which is only sure to be alive while work is being added to it.
    Adopted(usize),
    /// Like `Service`, but a seal records this `CUevent`, and to follow the queue is to follow the event's last
    /// record, whoever made it.
    Relay { event: usize },
}

/// What a fill repeats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pattern {
    Byte(u8),
    Word(u32),
}

/// A stream. In its unsafe methods, each device range must be valid until the work is done.
pub(crate) trait Queue: Any + Send + Sync {
    /// Notes that a piece of work has been added whole, and tells whether it is sure to be done
    /// already. The three methods below cover all work before the last call.
    fn seal(&self) -> Result<bool>;

    fn synchronize(&self) -> Result<()>;

    fn is_done(&self) -> Result<bool>;

    /// Makes later work here wait for `earlier`, a queue of the same device.
    fn follow(&self, earlier: &dyn Queue) -> Result<()>;

    /// Starts timing. The result stops, waits, and gives the time that the queue took in between.
    fn stopwatch(&self) -> Result<Box<dyn FnOnce() -> Result<Duration> + '_>>;

    /// The stream's `CUstream`, if it has one.
    fn handle(&self) -> Option<usize>;

    /// The capture that other code has put it into, if any.
    fn capture(&self) -> Result<Option<Capture>> {
        Ok(None)
    }

    /// A flag that is set once the graph of that capture can run no more.
    fn watch_capture(&self) -> Result<Arc<AtomicBool>> {
        Err(Error::NeedsGpu { what: "a stream's capture" })
    }

    /// Ends a recording.
    fn finish(&self) -> Result<Box<dyn Executable>> {
        Err(Error::RecordingOver)
    }

    /// If `bytes` may be page-locked, it must also last until the work is done.
    unsafe fn write(&self, target: u64, bytes: &[u8]) -> Result<()>;

    /// Returns once the queue's earlier work and this copy are done.
    unsafe fn read(&self, source: u64, bytes: &mut [u8]) -> Result<()>;

    /// Either range may also be in mapped memory.
    unsafe fn copy(&self, target: u64, source: u64, bytes: u64) -> Result<()>;

    /// The range must be aligned for the pattern.
    unsafe fn fill(&self, target: u64, bytes: u64, pattern: Pattern) -> Result<()>;

    /// The arrays, and the ranges that they name, must be valid in the same way.
    unsafe fn sweep(&self, sweep: Sweep) -> Result<()>;
}

/// One stream's part in a capture of other code's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Capture {
    id: u64,
    stream: usize,
    /// Whether the host can still wait for the queue's earlier work.
    pub can_wait: bool,
}

/// The work of a recording.
pub(crate) trait Executable: Send {
    /// Adds it all to `queue`. It must be sound to run again.
    unsafe fn replay(&mut self, queue: &dyn Queue) -> Result<()>;
}

impl dyn Queue {
    /// As [`Code::launch`], into any kind of queue.
    pub unsafe fn launch(&self, code: &dyn Code, calls: &[Call]) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            match (self as &dyn Any).downcast_ref::<cpu::Tape>() {
                Some(tape) => tape.add_launch(calls),
                None => code.launch(self, calls),
            }
        }
    }
}

/// What a module is made from.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub image: Option<&'a Image>,
    pub route: Route,
    pub foreign_ptx: &'a [&'a str],
    pub archive: &'a [u8],
}

/// One grid for the host to launch.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub symbol: &'a str,
    /// None for foreign code.
    pub native: Option<Native>,
    pub grid: Grid,
    /// The address of each parameter. A Rust kernel has one.
    pub params: &'a [*mut c_void],
    /// The size of that one.
    pub param_bytes: usize,
    pub cooperative: bool,
}

impl Call<'_> {
    pub fn name(&self) -> &str {
        self.native.map_or(self.symbol, |native| native.name)
    }
}

/// What the host's own build knows of a Rust kernel.
#[derive(Clone, Copy)]
pub(crate) struct Native {
    pub entry: Entry,
    pub name: &'static str,
    pub place: Fingerprint,
    /// Of each argument.
    pub type_names: &'static [fn() -> &'static str],
    /// Of the nth argument.
    pub layout: fn(usize) -> Fingerprint,
}

impl Native {
    pub fn of<K: HostKernel>() -> Self {
        let (type_names, layout) = (K::Args::TYPE_NAMES, argument_layout::<K>);
        Self { entry: K::entry(), name: name_of::<K>(), place: K::PLACE, type_names, layout }
    }
}

/// The bytes of stack that a module's threads need, where the driver does not see to that itself.
#[derive(Clone, Copy, Default)]
pub(crate) struct StackNeed {
    /// For each function's frame once.
    pub least: u32,
    /// With an allowance for recursion.
    pub allowed: u32,
}

/// A loaded module.
pub(crate) trait Code: Send + Sync {
    /// The compute capability that it was built for; none if it runs every kernel.
    fn architecture(&self) -> Option<u32>;

    /// How it was loaded; none if it is part of the program.
    fn route(&self) -> Option<Route>;

    /// The driver's module; none on the CPU.
    fn as_cust(&self) -> Option<&cust::module::Module> {
        None
    }

    fn reach(&self, _: &Call) -> Result<Reach> {
        Ok(Reach::ALL)
    }

    fn stack_need(&self) -> StackNeed {
        StackNeed::default()
    }

    /// Frees all that its kernels have left on the device heap. None of them may run again.
    unsafe fn free_heap(&self) {}

    /// Lets the call's kernel have all the dynamic shared memory that the device can give it, and tells how much
    /// that is. The CPU back end has an H100's.
    fn allow_large_shared(&self, _: &Call) -> Result<u32> {
        Ok(dynpar_device::MAX_SHARED_BYTES + dynpar_cpu::MAX_LARGE_SHARED_BYTES as u32 - 48 * 1024)
    }

    /// How many blocks of the call's size can be resident at once.
    fn resident_blocks(&self, call: &Call) -> Result<u32>;

    /// Adds a grid to `queue`, and then its drain if it has one. Each must be sound to run with its parameters.
    unsafe fn launch(&self, queue: &dyn Queue, calls: &[Call]) -> Result<()>;
}

/// What a kernel with a `Scope`, or any that it launches, may need.
#[derive(Clone, Copy)]
pub(crate) struct Reach {
    /// False if it is known to have no launches but those of its loops.
    pub queues: bool,
    /// False if it is known not to call `recurse`.
    pub forks: bool,
    /// False if it is known to start no resident team.
    pub meets: bool,
}

impl Reach {
    pub const ALL: Self = Self { queues: true, forks: true, meets: true };
}
