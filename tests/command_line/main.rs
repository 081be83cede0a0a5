//! The demo binaries, run as a user runs them.
//!
//! With no GPU the cases that end in `/cuda` are ignored, or fail if `DYNPAR_REQUIRE_GPU=1`.

mod binary;
mod flags;
mod results;

use dynpar::{Backend, Device};
use libtest_mimic::{Arguments, Trial};

fn main() {
    let skips_gpu = std::env::var_os("DYNPAR_REQUIRE_GPU").is_none_or(|value| value != "1")
        && Device::auto().is_ok_and(|device| device.backend() == Backend::Cpu);
    let mut trials = Vec::new();
    for &(name, case) in flags::CASES {
        trials.push(trial(format!("flags::{name}"), case));
    }
    for &(name, case) in results::CASES {
        trials.push(trial(format!("results::{name}/cpu"), move || case("cpu")));
        // Under Rust-CUDA, `doctor` rightly finds faults.
        let is_ignored = skips_gpu || (cfg!(feature = "rust-cuda") && name == "doctor");
        trials
            .push(trial(format!("results::{name}/cuda"), move || case("cuda")).with_ignored_flag(is_ignored));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn trial(name: String, case: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        case();
        Ok(())
    })
}

/// Each function beside its name.
macro_rules! named {
    ($($case:ident),* $(,)?) => { &[$((stringify!($case), $case)),*] };
}
use named;
