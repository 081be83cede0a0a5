//! A GPU, or the CPU standing in for one.

mod cpu;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::backend::cuda::Cuda;
use crate::backend::{DeviceLimit, MAX_STACK_BYTES};
use crate::limits::within;
use crate::runtime::{DeviceState, MIN_PENDING_LIMIT, Milestone, Timeline, Unreported, lock};
use crate::{Backend, DeviceInfo, Error, Result};

/// At 9 KiB a slot, this takes 36 GiB.
const MAX_PENDING_LIMIT: u32 = 1 << 22;

const MAX_HEAP_BYTES: u64 = 1 << 40;

/// The context of each GPU that has been opened, by ordinal. They last until the process ends.
static GPUS: Mutex<BTreeMap<u32, Arc<DeviceState>>> = Mutex::new(BTreeMap::new());

/// Where kernels run and buffers live.
///
/// Each `Device` that is opened has a stream of its own, and hears of its own launches' errors;
/// its clones share both. All those of one GPU share its primary context, and so their buffers
/// and the pool of pending launches. Each CPU device is separate from all others.
#[derive(Clone)]
pub struct Device(Arc<Opened>);

struct Opened {
    context: Arc<DeviceState>,
    stream: Arc<Timeline>,
    _user: Arc<()>,
    unreported: Arc<Unreported>,
    /// On each other stream, the last of its work that is no launch.
    elsewhere: Mutex<Vec<Milestone>>,
    fallback_reason: Option<Error>,
}

impl Drop for Opened {
    fn drop(&mut self) {
        // The last chance to hear of a failure in a launch that nobody waited for.
        drop(self.context.poll());
        self.context.shrink();
    }
}

impl Device {
    /// The first GPU, or the CPU back end if there is no driver or no GPU.
    ///
    /// [`fallback_reason`](Self::fallback_reason) tells which. A driver or a GPU that is there but
    /// does not work is an error.
    pub fn auto() -> Result<Self> {
        match Self::cuda() {
            Err(reason @ (Error::NoDriver { .. } | Error::NoGpu { .. })) => Ok(Self::instead_of_gpu(reason)),
            opened => opened,
        }
    }

    /// The first GPU.
    pub fn cuda() -> Result<Self> {
        Self::cuda_ordinal(0)
    }

    /// The GPU with this number, counted from 0.
    pub fn cuda_ordinal(ordinal: u32) -> Result<Self> {
        let context = match lock(&GPUS).entry(ordinal) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(place) => place.insert(DeviceState::new(Cuda::open(ordinal)?)?).clone(),
        };
        Self::open(context, None)
    }

    /// The GPU of a context that the program already has, so that the two share their memory.
    pub fn adopt(context: &cust::context::Context) -> Result<Self> {
        Self::cuda_ordinal(Cuda::ordinal_of(Some(context))?)
    }

    /// The GPU whose primary context is current on this thread, as cust, PyTorch and CuPy leave it.
    pub fn adopt_current() -> Result<Self> {
        Self::cuda_ordinal(Cuda::ordinal_of(None)?)
    }

    /// Makes its CUDA context current on this thread, which calls to [`cust`] and to the driver need.
    ///
    /// dynpar's own calls need none, and leave the thread's context as they found it.
    pub fn make_current(&self) -> Result<()> {
        self.context().driver.make_current()
    }

    fn open(context: Arc<DeviceState>, fallback_reason: Option<Error>) -> Result<Self> {
        let stream = context.new_stream()?;
        let (unreported, elsewhere) = Default::default();
        Ok(Self(Arc::new(Opened {
            context,
            _user: stream.users.clone(),
            stream,
            unreported,
            elsewhere,
            fallback_reason,
        })))
    }

    /// What runs the kernels.
    pub fn backend(&self) -> Backend {
        self.0.context.info.backend
    }

    /// The product's name.
    pub fn name(&self) -> &str {
        &self.0.context.info.name
    }

    /// Its driver, its size and its present limits.
    pub fn info(&self) -> Result<DeviceInfo> {
        self.0.context.driver.info()
    }

    /// Why [`auto`](Self::auto) chose the CPU, if it did.
    pub fn fallback_reason(&self) -> Option<&Error> {
        self.0.fallback_reason.as_ref()
    }

    /// Waits for this device's work on all streams, and reports the failures among them that no
    /// [`Launch::wait`](crate::Launch::wait) has reported. Each is reported once.
    pub fn synchronize(&self) -> Result<()> {
        self.last_work().iter().chain([&self.stream().latest()]).try_for_each(Milestone::wait)?;
        self.context().reap();
        self.unreported().take()
    }

    /// Like [`synchronize`](Self::synchronize), but waits for nothing, and so reports only on
    /// streams that have finished.
    pub fn poll(&self) -> Result<()> {
        self.context().poll()?;
        self.unreported().take()
    }

    /// Frees the scheduler memory that no launch is using, which is otherwise kept for the next until its
    /// module is dropped. On a GPU, freeing waits until the device is idle.
    pub fn trim(&self) -> Result<()> {
        self.context().trim()
    }

    /// How long the device takes over the work that `work` gives it, with any gaps that the host
    /// leaves. It uses the GPU's own clock, and ends with a [`synchronize`](Self::synchronize).
    ///
    /// Leave the last launch without a `wait`, or the time will include the trip back to the host.
    pub fn time<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<Duration> {
        self.join_streams()?;
        let stop = self.stream().queue.stopwatch()?;
        // Dropping a buffer would wait, so the result is kept until the clock has stopped.
        let _result = work()?;
        self.join_streams()?;
        let elapsed = stop()?;
        self.synchronize().map(|()| elapsed)
    }

    /// Waits until the device is idle, then sets how many device launches may be pending.
    ///
    /// Rust kernels never need more than the default of 2048, and on a GPU a higher limit slows
    /// every launch. It is for foreign code, and for running more [budgets](crate::Limits::budget)
    /// at once. Change the limit only through this method: budgets are cut from it.
    ///
    /// Call it before the first launch, as CUDA asks. Later, the driver still gets the new value, but it
    /// promises no larger pool, so on a GPU the budgets can then only shrink.
    pub fn set_pending_limit(&self, launches: u32) -> Result<()> {
        let name = "pending limit";
        within(name, launches.into(), MIN_PENDING_LIMIT.into(), MAX_PENDING_LIMIT.into())?;
        let set = self.context().set_limit(DeviceLimit::PendingLaunches(launches));
        set.map_err(|error| refused(error, name, launches.into(), "each slot takes 9 KiB of device memory"))
    }

    /// Waits until the device is idle, then sets the size of the heap that kernels allocate from.
    ///
    /// CUDA allows that only before a kernel has used the heap. The CPU back end's heap has no bound.
    pub fn set_heap_size(&self, bytes: u64) -> Result<()> {
        let (name, context) = ("heap size", self.context());
        within(name, bytes, 1, context.info.memory_bytes.unwrap_or(MAX_HEAP_BYTES))?;
        // The driver reserves the heap only at some later launch, which would then fail obscurely.
        let set = context
            .driver
            .allocate(bytes)
            .map(drop)
            .and_then(|()| context.set_limit(DeviceLimit::HeapBytes(bytes)));
        set.map_err(|error| {
            refused(error, name, bytes, "it must fit in free memory, and be set before a kernel allocates")
        })
    }

    /// Waits until the device is idle, then sets the size of each thread's stack.
    ///
    /// Loading a module sizes it for each function's frame once and for shallow recursion, so only deep
    /// recursion needs this. It never goes below the first of those, nor does a later load change it unless it
    /// is below that.
    pub fn set_stack_size(&self, bytes: u32) -> Result<()> {
        let name = "stack size";
        within(name, bytes.into(), 1, MAX_STACK_BYTES.into())?;
        let set = self.context().choose_stack(bytes);
        set.map_err(|error| refused(error, name, bytes.into(), "every resident thread gets that much memory"))
    }

    /// Puts the device's own stream behind its work on all others.
    fn join_streams(&self) -> Result<()> {
        self.last_work().iter().try_for_each(|milestone| self.stream().follow(milestone))
    }

    fn last_work(&self) -> Vec<Milestone> {
        let mut work = self.context().state().last_launches(self.unreported());
        work.extend(lock(&self.0.elsewhere).iter().cloned());
        work
    }

    /// Has [`synchronize`](Self::synchronize) wait for some work that is no launch.
    pub(crate) fn note(&self, work: Milestone) {
        if !work.is_on(self.stream()) {
            let mut elsewhere = lock(&self.0.elsewhere);
            elsewhere.retain(|other| !other.is_over() && !other.is_on(work.timeline()));
            elsewhere.push(work.timeline_end());
        }
    }

    pub(crate) fn context(&self) -> &Arc<DeviceState> {
        &self.0.context
    }

    pub(crate) fn stream(&self) -> &Arc<Timeline> {
        &self.0.stream
    }

    pub(crate) fn unreported(&self) -> &Arc<Unreported> {
        &self.0.unreported
    }

    /// Checks that the device of some `what` has the same context.
    pub(crate) fn check_same(&self, other: &Self, what: &'static str) -> Result<()> {
        if Arc::ptr_eq(&self.0.context, &other.0.context) { Ok(()) } else { Err(Error::OtherDevice { what }) }
    }
}

fn refused(error: Error, name: &'static str, value: u64, hint: &str) -> Error {
    match error {
        Error::Driver { detail, .. } => {
            Error::Limit { name, value, problem: format!("{hint}; the driver says {detail}") }
        }
        Error::OutOfMemory { .. } => Error::Limit { name, value, problem: hint.into() },
        other => other,
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Device").field(&self.name()).finish()
    }
}
