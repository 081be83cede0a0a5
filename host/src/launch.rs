//! Launching a kernel, and hearing how it went.

use std::ffi::c_void;
use std::fmt;

use dynpar_device::__private::{DRAIN_THREADS, Drain, ParamsOf, name_of};
use dynpar_device::ArgList;
use dynpar_device::abi::{Header, Params};

use crate::backend::{Call, Native, Reach};
use crate::runtime::{Addresses, Needs, Request, Submitted, Timeline, Uses};
use crate::{Device, Error, Grid, HostKernel, IntoArgs, LaunchError, Limits, Module, Report, Result, Stream};

const DEFAULT_TRACE_CAPACITY: u32 = 1 << 18;

/// The options of a launch, from [`Module::launcher`]. One value can make many launches.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Launcher<'a> {
    pub(crate) module: &'a Module,
    stream: Option<&'a Stream>,
    limits: Limits,
    trace: Option<u32>,
    pub(crate) cooperative: bool,
    large_shared: bool,
}

impl<'a> Launcher<'a> {
    pub(crate) fn new(module: &'a Module) -> Self {
        Self {
            module,
            stream: None,
            limits: module.limits(),
            trace: None,
            cooperative: false,
            large_shared: false,
        }
    }

    /// Launches on `stream` instead of the device's own.
    pub fn stream(self, stream: &'a Stream) -> Self {
        Self { stream: Some(stream), ..self }
    }

    /// Uses these limits instead of the module's.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Records when each of the first 262,144 grids ran, for [`Report::trace`].
    pub fn traced(self) -> Self {
        self.trace_capacity(DEFAULT_TRACE_CAPACITY)
    }

    /// Like [`traced`](Self::traced), with room for this many grids at 64 bytes each.
    pub fn trace_capacity(self, grids: u32) -> Self {
        Self { trace: Some(grids), ..self }
    }

    /// Makes all blocks resident at once, so that the kernel may use a grid-wide barrier. It cannot
    /// have a `Scope`, nor more than [`Module::max_cooperative_blocks`].
    pub fn cooperative(self) -> Self {
        Self { cooperative: true, ..self }
    }

    /// Lets the grid ask for more than 48 KB of dynamic shared memory, up to
    /// [`Module::max_shared_bytes`]. The grids that it launches cannot.
    pub fn large_shared_memory(self) -> Self {
        Self { large_shared: true, ..self }
    }

    /// Launches `K`, as [`Module::launch`] does.
    pub fn launch<K: HostKernel>(self, grid: Grid, args: impl IntoArgs<K::Args>) -> Result<Launch> {
        let (module, kernel) = (self.module, name_of::<K>());
        let architecture = self.check::<K>(grid)?;
        let call = Call { cooperative: self.cooperative, ..call_of::<K>(grid, &[]) };
        let needs = match (K::INFO.scoped != 0 || self.trace.is_some(), self.cooperative) {
            (false, false) => Needs::Flat,
            (false, true) => Needs::Cooperative,
            (true, false) => match module.program.code.reach(&call)? {
                Reach { queues, forks, meets }
                    if self.trace.is_some() || (self.limits.may_drain && queues) =>
                {
                    Needs::Drain { trace: self.trace, forks, meets }
                }
                _ => Needs::Loops,
            },
            (true, true) => return Err(Error::CooperativeScope { kernel: kernel.into() }),
        };
        let (args, mut uses) = (args.into_args(), Uses::default());
        K::visit(&args, &mut uses);
        let args = args.pack();

        self.submit(&call, kernel, needs, &uses, |stream, Addresses { outcome, arena, budget }| {
            let multiprocessors = module.device.context().info.multiprocessors;
            let header =
                Header::root(outcome, arena, self.limits.settings(budget, multiprocessors, architecture));
            let header = if self.trace.is_some() { header.traced() } else { header };
            let header = if self.cooperative { header.cooperative() } else { header };
            let header = if needs == Needs::Loops { header.undrained() } else { header };
            let (mut own, mut drain) = (Params { header, args }, Params { header, args: () });
            let params: [*mut c_void; 2] = [(&raw mut own).cast(), (&raw mut drain).cast()];
            let calls = [
                Call { params: &params[..1], ..call },
                call_of::<Drain>(Grid::new(1, DRAIN_THREADS), &params[1..]),
            ];
            let calls = &calls[..1 + usize::from(matches!(needs, Needs::Drain { .. }))];
            // SAFETY: each entry gets the parameter that its kernel declares. The views are of live
            // buffers that wait for this launch, and the outcome, arena and budget are its own.
            unsafe { stream.queue.launch(&*module.program.code, calls) }
        })
    }

    /// What typed and foreign launches share.
    pub(crate) fn submit(
        self,
        call: &Call,
        kernel: &'static str,
        needs: Needs,
        uses: &Uses,
        launch: impl FnOnce(&Timeline, Addresses) -> Result<()>,
    ) -> Result<Launch> {
        let (Module { device, program, .. }, limits, name) = (self.module, self.limits, call.name());
        limits.check()?;
        let stream = match self.stream {
            Some(stream) => device.check_same(&stream.device, "stream").map(|()| &stream.timeline)?,
            None => device.stream(),
        };
        if call.grid.is_empty() {
            return Ok(Launch { device: device.clone(), submitted: Submitted::Empty });
        }
        self.allow_shared(call)?;
        if call.cooperative {
            let (blocks, fit) = (call.grid.blocks.volume(), program.code.resident_blocks(call)?);
            if blocks > u64::from(fit) {
                return Err(Error::CooperativeTooLarge { kernel: name.into(), blocks, fit });
            }
        }
        let request = Request {
            stream,
            owner: device.unreported(),
            program,
            name,
            kernel,
            grid: call.grid,
            limits,
            needs,
            uses,
        };
        let submitted = device.context().submit(request, |given| launch(stream, given))?;
        Ok(Launch { device: device.clone(), submitted })
    }

    pub(crate) fn resident_blocks<K: HostKernel>(self, grid: Grid) -> Result<u32> {
        self.check::<K>(grid)?;
        let call = call_of::<K>(grid, &[]);
        self.allow_shared(&call)?;
        self.module.program.code.resident_blocks(&call)
    }

    pub(crate) fn max_shared_bytes<K: HostKernel>(self) -> Result<u32> {
        let grid = Grid::new(1, 1);
        self.check::<K>(grid)?;
        self.module.program.code.allow_large_shared(&call_of::<K>(grid, &[]))
    }

    fn allow_shared(self, call: &Call) -> Result<()> {
        if !self.large_shared {
            return Ok(());
        }
        let (asked, most) = (call.grid.shared_bytes, self.module.program.code.allow_large_shared(call)?);
        if asked <= most {
            Ok(())
        } else {
            Err(Error::SharedMemoryTooLarge { kernel: call.name().into(), asked, most })
        }
    }

    /// Applies the rules that device launches also meet, and returns the module's architecture.
    fn check<K: HostKernel>(self, grid: Grid) -> Result<u16> {
        let architecture = self.module.architecture().map_or(u16::MAX, |architecture| architecture as u16);
        let checked = if self.large_shared { grid.with_shared_bytes(0) } else { grid };
        checked.check(K::INFO, architecture).map(|()| architecture).map_err(|cause| {
            let (kernel, needs, has) =
                (name_of::<K>().into(), K::INFO.min_architecture.into(), architecture.into());
            match cause {
                LaunchError::Architecture => Error::KernelNeedsNewerGpu { kernel, needs, has },
                cause => Error::Configuration { kernel, grid, cause },
            }
        })
    }
}

fn call_of<K: HostKernel>(grid: Grid, params: &[*mut c_void]) -> Call<'_> {
    let (native, param_bytes) = (Some(Native::of::<K>()), size_of::<ParamsOf<K>>());
    Call { symbol: K::SYMBOL, native, grid, params, param_bytes, cooperative: false }
}

/// A grid that the host has launched, with all its descendants.
///
/// Dropping it neither waits nor cancels. If the launch then fails, [`Device::synchronize`] says so.
pub struct Launch {
    submitted: Submitted,
    device: Device,
}

impl Launch {
    /// Waits until the grid and its descendants are complete, and tells what ran.
    ///
    /// It fails if a thread panicked, or a launch at any depth failed and its kernel did not handle
    /// that. It may also wait for later launches on the same stream. A launch that went into a
    /// [graph](crate::Graph) cannot be waited for.
    pub fn wait(self) -> Result<Report> {
        let flight = match self.submitted {
            Submitted::Flight(flight) => flight,
            Submitted::Recorded => return Err(Error::OnlyRecorded),
            Submitted::Empty => return Ok(Report::default()),
        };
        let result = flight.wait(self.device.context());
        drop(flight);
        self.device.context().tidy();
        result
    }

    /// Whether [`wait`](Self::wait) would return at once.
    pub fn is_done(&self) -> Result<bool> {
        match &self.submitted {
            Submitted::Flight(flight) => flight.milestone.poll(),
            Submitted::Recorded => Err(Error::OnlyRecorded),
            Submitted::Empty => Ok(true),
        }
    }
}

impl fmt::Debug for Launch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Launch").field("device", &self.device).finish_non_exhaustive()
    }
}
