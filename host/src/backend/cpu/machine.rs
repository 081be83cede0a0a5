//! Runs a launch on the CPU's model of a GPU.

use std::panic::resume_unwind;
use std::sync::{Arc, Mutex};

use dynpar_cpu::{DEFAULT_PENDING_LIMIT, Launch, MAX_COOPERATIVE_THREADS, Machine};

use crate::backend::{Call, Code, Native, Queue};
use crate::runtime::lock;
use crate::{Error, Result, Route};

const DEFAULT_HEAP_BYTES: u64 = 8 << 20;

/// The device, and equally each of its queues and modules.
#[derive(Clone)]
pub(crate) struct Cpu {
    seed: Option<u64>,
    /// Held by kernels and by copies, which would otherwise race across host threads.
    pub(super) machine: Arc<Mutex<Machine>>,
    pub(super) limits: Arc<Mutex<(u32, u64)>>,
}

impl Cpu {
    pub fn new(seed: Option<u64>) -> Self {
        let mut machine = Machine::new();
        machine.set_seed(seed);
        let limits = Arc::new(Mutex::new((DEFAULT_PENDING_LIMIT, DEFAULT_HEAP_BYTES)));
        Self { seed, machine: Arc::new(Mutex::new(machine)), limits }
    }

    pub(super) fn name(&self) -> String {
        match self.seed {
            Some(seed) => format!("CPU (seed {seed})"),
            None => format!("CPU ({} threads)", Machine::workers()),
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

    unsafe fn launch(&self, _: &dyn Queue, calls: &[Call]) -> Result<()> {
        let machine = &*lock(&self.machine);
        // SAFETY: the caller vouches for the parameters and the run.
        calls.iter().try_for_each(|call| unsafe { Prepared::new(call)?.run(machine) })
    }
}

/// A call with a copy of its parameter.
pub(super) struct Prepared {
    launch: Launch,
    cooperative: bool,
}

impl Prepared {
    /// # Safety
    ///
    /// The call's parameter must be live.
    pub unsafe fn new(call: &Call) -> Result<Self> {
        let Native { entry, name, .. } =
            call.native.ok_or(Error::NeedsGpu { what: "a launch by entry name" })?;
        let mut params = vec![0_u128; call.param_bytes.div_ceil(16)];
        let Call { grid, cooperative, .. } = *call;
        let (blocks, threads) = (grid.blocks.into(), grid.threads.into());
        // SAFETY: a Rust kernel has one parameter of this size.
        unsafe { params.as_mut_ptr().cast::<u8>().copy_from(call.params[0].cast(), call.param_bytes) };
        let launch = Launch { entry, blocks, threads, shared_bytes: grid.shared_bytes, params, name };
        Ok(Self { launch, cooperative })
    }

    /// # Safety
    ///
    /// The kernel must be sound to run with its parameter.
    pub unsafe fn run(&self, machine: &Machine) -> Result<()> {
        // SAFETY: the caller's promise.
        without_stealing(|| unsafe {
            match self.cooperative {
                true => machine.run_cooperative(&self.launch),
                false => machine.run(std::slice::from_ref(&self.launch)),
            }
        })
        .map_err(|fault| Error::Fault(Box::new(fault)))
    }
}

/// A rayon worker that waits for the machine's pool runs other jobs of its own pool meanwhile. One that
/// used this device would then wait for the locks that its own thread holds.
fn without_stealing<R: Send>(run: impl FnOnce() -> R + Send) -> R {
    if rayon::current_thread_index().is_none() {
        return run();
    }
    std::thread::scope(|scope| scope.spawn(run).join()).unwrap_or_else(|panic| resume_unwind(panic))
}
