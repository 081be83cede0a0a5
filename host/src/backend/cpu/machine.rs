//! Runs a launch on the CPU's model of a GPU.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::Duration;

use dynpar_cpu::{Cause, DEFAULT_PENDING_LIMIT, Launch, MAX_COOPERATIVE_THREADS, Machine, Mode};

use crate::backend::{Call, Code, Native, Queue};
use crate::runtime::lock;
use crate::{Error, Result, Route};

const DEFAULT_HEAP_BYTES: u64 = 8 << 20;

/// The device, and equally each of its queues and modules.
#[derive(Clone)]
pub(crate) struct Cpu {
    mode: Mode,
    seed: Option<u64>,
    /// Held by kernels and by copies, which would otherwise race across host threads.
    pub(super) machine: Arc<Mutex<Machine>>,
    pub(super) limits: Arc<Mutex<(u32, u64)>>,
    /// Set once a kernel could not be stopped. It may use any of the device's memory, so none is freed or used again.
    pub(super) runaway: Arc<OnceLock<Error>>,
}

impl Cpu {
    pub fn new(mode: Mode, seed: Option<u64>) -> Self {
        let mut machine = Machine::new();
        machine.set_seed(seed);
        machine.set_mode(mode);
        let limits = Arc::new(Mutex::new((DEFAULT_PENDING_LIMIT, DEFAULT_HEAP_BYTES)));
        Self { mode, seed, machine: Arc::new(Mutex::new(machine)), limits, runaway: Arc::default() }
    }

    /// The machine, once no kernel is running.
    pub(super) fn idle(&self) -> Result<MutexGuard<'_, Machine>> {
        let machine = lock(&self.machine);
        self.runaway.get().cloned().map_or(Ok(machine), Err)
    }

    pub fn set_time_limit(&self, limit: Option<Duration>) -> Result<()> {
        // SAFETY: `add` notes a kernel that runs on.
        unsafe { self.idle()?.set_time_limit(limit) };
        Ok(())
    }

    pub(super) fn name(&self) -> String {
        match (self.seed, self.mode) {
            (Some(seed), _) => format!("CPU (seed {seed})"),
            (None, Mode::Checked) => "CPU (checked)".into(),
            (None, Mode::Direct) => format!("CPU ({} threads)", Machine::workers()),
            (None, Mode::Scheduled) => format!("CPU ({} threads, scheduled)", Machine::workers()),
        }
    }
}

impl Code for Cpu {
    fn architecture(&self) -> Option<u32> {
        None
    }

    fn route(&self) -> Option<Route> {
        None
    }

    fn resident_blocks(&self, call: &Call) -> Result<u32> {
        Ok((u64::from(MAX_COOPERATIVE_THREADS) / call.grid.threads.volume().max(1)) as u32)
    }

    unsafe fn launch(&self, queue: &dyn Queue, calls: &[Call]) -> Result<()> {
        // SAFETY: the caller vouches for the parameters and the run.
        unsafe { self.add(queue, Prepared::new(calls)?) }
    }
}

/// A CPU device. Its modules are all alike, so it runs any kernel.
pub(super) trait Runner: Send + Sync {
    /// # Safety
    ///
    /// The kernels must be sound to run with their parameters, until `queue` has done that.
    unsafe fn add(&self, queue: &dyn Queue, grids: Prepared) -> Result<()>;
}

impl Runner for Cpu {
    unsafe fn add(&self, _: &dyn Queue, grids: Prepared) -> Result<()> {
        let machine = self.idle()?;
        // SAFETY: the caller's promise.
        let result = unsafe { grids.run(&machine) };
        if let Err(error @ Error::Fault(fault)) = &result
            && matches!(fault.cause, Cause::TimeLimit { has_stopped: false, .. })
        {
            self.runaway.get_or_init(|| error.clone());
        }
        result
    }
}

/// The calls of one host launch, with copies of their parameters.
#[derive(Clone)]
pub(super) struct Prepared {
    launches: Vec<Launch>,
    /// Then there is only one.
    cooperative: bool,
}

impl Prepared {
    /// # Safety
    ///
    /// The calls' parameters must be live.
    pub unsafe fn new(calls: &[Call]) -> Result<Self> {
        let prepare = |call: &Call| {
            let Native { entry, name, .. } =
                call.native.ok_or(Error::NeedsGpu { what: "a launch by entry name" })?;
            let mut params = vec![0_u128; call.param_bytes.div_ceil(16)];
            let (blocks, threads) = (call.grid.blocks.into(), call.grid.threads.into());
            // SAFETY: a Rust kernel has one parameter of this size.
            unsafe { params.as_mut_ptr().cast::<u8>().copy_from(call.params[0].cast(), call.param_bytes) };
            Ok(Launch { entry, blocks, threads, shared_bytes: call.grid.shared_bytes, params, name })
        };
        let cooperative = calls.iter().any(|call| call.cooperative);
        Ok(Self { launches: calls.iter().map(prepare).collect::<Result<_>>()?, cooperative })
    }

    /// # Safety
    ///
    /// The kernels must be sound to run with their parameters.
    pub unsafe fn run(&self, machine: &Machine) -> Result<()> {
        // SAFETY: the caller's promise.
        let result = unsafe {
            match self.cooperative {
                true => self.launches.iter().try_for_each(|launch| machine.run_cooperative(launch)),
                false => machine.run(&self.launches),
            }
        };
        result.map_err(|fault| Error::Fault(Box::new(fault)))
    }
}
