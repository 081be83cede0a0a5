//! The devices that need no GPU.

use super::Device;
use crate::backend::cpu::{Cpu, Held};
use crate::runtime::DeviceState;
use crate::{Error, Result};

impl Device {
    /// The CPU back end. A launch runs on all cores, and is over when the call that made it returns.
    pub fn cpu() -> Self {
        Self::on_cpu(None, None)
    }

    /// The CPU back end on one core, with whatever CUDA leaves unordered shuffled by `seed`.
    pub fn cpu_seeded(seed: u64) -> Self {
        Self::on_cpu(Some(seed), None)
    }

    /// For dynpar's own tests: a CPU back end that runs nothing until the host waits for it.
    #[doc(hidden)]
    pub fn cpu_held() -> Result<Self> {
        Self::open(DeviceState::new(Held::new())?, None)
    }

    pub(super) fn on_cpu(seed: Option<u64>, fallback_reason: Option<Error>) -> Self {
        let opened =
            DeviceState::new(Cpu::new(seed)).and_then(|context| Self::open(context, fallback_reason));
        opened.expect("opening the CPU back end asks nothing of the system")
    }
}
