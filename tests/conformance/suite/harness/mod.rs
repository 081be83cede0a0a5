//! Runs each case in a worker process, so that a hang or a lost context fails that case alone.

#[macro_use]
mod case;
mod rig;
mod supervisor;
mod worker;

use std::env;
use std::process::ExitCode;

pub use case::Case;
use dynpar::Backend;
use libtest_mimic::{Arguments, Trial};
pub use rig::*;

pub fn main(areas: &[&'static [Case]]) -> ExitCode {
    let cases: Vec<_> = areas.iter().copied().flatten().collect();
    if let Ok(backend) = env::var(worker::VARIABLE) {
        return worker::serve(&cases, if backend == "cuda" { Backend::Cuda } else { Backend::Cpu });
    }
    let mut trials = Vec::new();
    for backend in [Backend::Cuda, Backend::Cpu] {
        for &case in cases.iter().filter(|case| case.only.is_none_or(|only| only == backend)) {
            let name = format!("{}/{backend}", case.name());
            trials.push(Trial::ignorable_test(name, move || supervisor::run(case, backend)));
        }
    }
    // A case has the GPU, or all cores, to itself, and its name shows while it runs.
    let arguments = Arguments { test_threads: Some(1), ..Arguments::from_args() };
    let conclusion = libtest_mimic::run(&arguments, trials);
    supervisor::dismiss();
    conclusion.exit_code()
}
