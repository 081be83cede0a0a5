//! The back end that a case runs on.

use std::sync::LazyLock;

use dynpar::{Backend, Device, Module};
use dynpar_demos::KERNELS;
use dynpar_demos::harness::{self, Run, Workload};
use libtest_mimic::Trial;

/// A GPU that is there but does not open fails its cases.
static SKIPS_GPU: LazyLock<bool> = LazyLock::new(|| {
    std::env::var_os("DYNPAR_REQUIRE_GPU").is_none_or(|value| value != "1")
        && Device::auto().is_ok_and(|device| device.backend() == Backend::Cpu)
});

/// The kernels on one back end.
pub struct Target {
    pub module: Module,
}

impl Target {
    /// The size that suits this back end.
    pub fn size<T>(&self, on_gpu: T, on_cpu: T) -> T {
        if self.module.device().backend() == Backend::Cpu { on_cpu } else { on_gpu }
    }
}

/// `NAME/cpu`, on the GPU's scheduler, and `NAME/cuda`. `tests/command_line` has the quick CPU device.
pub fn on_both(name: String, case: impl Fn(&Target) + Clone + Send + 'static) -> [Trial; 2] {
    [Backend::Cpu, Backend::Cuda].map(|backend| {
        let case = case.clone();
        let run = move || {
            let device = if backend == Backend::Cpu { Device::cpu_scheduled() } else { Device::cuda()? };
            case(&Target { module: device.load(&KERNELS)? });
            Ok(())
        };
        Trial::test(format!("{name}/{backend}"), run)
            .with_ignored_flag(backend == Backend::Cuda && *SKIPS_GPU)
    })
}

/// A case that verifies the workload that `build` makes, on the CPU back end under two seeds and the checker.
pub fn shuffled_schedules<W: Workload + 'static>(
    name: &str,
    build: fn(&Module, u64) -> harness::Result<W>,
) -> Trial {
    Trial::test(format!("{name}::shuffled_schedules/cpu"), move || {
        for (seed, device) in (0..).zip([Device::cpu_checked(), Device::cpu_seeded(1), Device::cpu_seeded(2)])
        {
            verify_all(&mut build(&device.load(&KERNELS)?, seed)?);
        }
        Ok(())
    })
}

/// Runs each strategy, in the order of `W::STRATEGIES`, and panics unless it passes its check.
pub fn verify_all<W: Workload>(workload: &mut W) -> Vec<Run<W::Output>> {
    let verify =
        |&strategy| harness::verify(workload, strategy).unwrap_or_else(|error| panic!("{strategy}: {error}"));
    W::STRATEGIES.iter().map(verify).collect()
}

/// Panics unless the check refuses what [`Workload::poison`] leaves of a right result.
pub fn assert_poison_fails<W: Workload>(workload: &mut W) {
    harness::verify(workload, W::STRATEGIES[0]).unwrap();
    workload.poison().unwrap();
    assert!(workload.check(&workload.output().unwrap()).is_err());
}
