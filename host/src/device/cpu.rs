//! The devices that need no GPU.

use std::any::Any;
use std::time::Duration;

use dynpar_cpu::Mode;

use super::Device;
use crate::backend::cpu::{Cpu, Held};
use crate::runtime::DeviceState;
use crate::{Error, Result};

impl Device {
    /// The quick CPU device. A launch runs on all cores, and is over when the call that made it returns.
    ///
    /// Loops and recursions run directly, not on the GPU's scheduler, so a [`Report`](crate::Report) shows no child
    /// grids for most of them.
    pub fn cpu() -> Self {
        Self::on_cpu(Cpu::new(Mode::Direct, None), None)
    }

    /// A CPU device that runs the GPU's scheduler on one core, with whatever CUDA leaves unordered shuffled by `seed`.
    pub fn cpu_seeded(seed: u64) -> Self {
        Self::on_cpu(Cpu::new(Mode::Scheduled, Some(seed)), None)
    }

    /// A seeded device that also finds races and broken rules, and ends the launch with an [`Error::Fault`] that
    /// gives their lines. One run is enough, since it goes by what the docs promise, not by what happened to run first.
    ///
    /// ```
    /// use dynpar::{Device, Error, FaultCause, Image};
    /// use dynpar_device::prelude::*;
    ///
    /// #[kernel]
    /// fn count(total: SliceMut<u32>) {
    ///     total.set(0, total.get(0) + 1);
    /// }
    ///
    /// let gpu = Device::cpu_checked();
    /// let mut total = gpu.zeros::<u32>(1)?;
    /// let result = gpu.load(&Image::cpu_only())?.launch::<count>(Grid::new(1, 2), (&mut total,))?.wait();
    /// assert!(matches!(result, Err(Error::Fault(fault)) if matches!(fault.cause, FaultCause::Race(_))));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn cpu_checked() -> Self {
        Self::on_cpu(Cpu::new(Mode::Checked, None), None)
    }

    /// For dynpar's own tests: a CPU device that runs the GPU's scheduler on all cores.
    #[doc(hidden)]
    pub fn cpu_scheduled() -> Self {
        Self::on_cpu(Cpu::new(Mode::Scheduled, None), None)
    }

    /// For dynpar's own tests: one that also runs nothing until the host waits for it.
    #[doc(hidden)]
    pub fn cpu_held() -> Result<Self> {
        Self::open(DeviceState::new(Held::new())?, None)
    }

    /// Ends each later launch on this CPU device that runs for longer than `limit`, with an [`Error::Fault`].
    /// `None`, the default, lets it run for ever.
    ///
    /// A thread is stopped where it waits for others, or uses a `SliceMut` or shared memory, and the next launch works.
    /// One that does none of these for two more seconds cannot be stopped. It keeps a core and the device's memory
    /// until the process ends, and every later use of the device fails.
    ///
    /// # Errors
    ///
    /// On a GPU, where nothing can stop a kernel.
    pub fn set_time_limit(&self, limit: impl Into<Option<Duration>>) -> Result<()> {
        let limit = limit.into();
        let cpu = (&*self.stream().queue as &dyn Any).downcast_ref::<Cpu>().ok_or_else(|| Error::Limit {
            name: "time limit in milliseconds",
            value: limit.unwrap_or_default().as_millis().try_into().unwrap_or(u64::MAX),
            problem: "only a CPU device can stop a kernel".into(),
        })?;
        cpu.set_time_limit(limit)
    }

    /// What [`auto`](Self::auto) gives where there is no GPU.
    pub(super) fn instead_of_gpu(reason: Error) -> Self {
        Self::on_cpu(Cpu::new(Mode::Direct, None), Some(reason))
    }

    fn on_cpu(cpu: Cpu, fallback_reason: Option<Error>) -> Self {
        let opened = DeviceState::new(cpu).and_then(|context| Self::open(context, fallback_reason));
        opened.expect("opening the CPU back end asks nothing of the system")
    }
}
