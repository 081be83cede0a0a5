//! dynpar as part of a larger program. Each case has a process of its own, since a driver lasts as long as that.

#[cfg(target_os = "linux")]
mod mock;
mod on_devices;
mod on_gpu;
#[cfg(target_os = "linux")]
mod on_mock;

use std::env;
use std::process::{Command, ExitCode};

use anyhow::Result;
use dynpar::{Device, Error, Grid, Image, Module};
use libtest_mimic::{Arguments, Completion, Trial};

static KERNELS: Image = dynpar::include_kernels!("neighbour-kernels");

/// Names the case that a child process is to run.
const VARIABLE: &str = "DYNPAR_NEIGHBOUR_CASE";

/// A child's status when it needs a GPU and has none.
const NO_GPU: u8 = 77;

type Case = (String, Box<dyn Fn() -> Result<()> + Send>);

/// Pairs functions with their names.
macro_rules! named {
    ($($function:ident),* $(,)?) => { &[$((stringify!($function), $function)),*] };
}
use named;

type Named<F> = &'static [(&'static str, F)];

fn cases() -> Vec<Case> {
    let mut cases: Vec<Case> = Vec::new();
    let mut add = |named: Named<fn(&Module) -> Result<()>>, device, open: fn() -> dynpar::Result<Device>| {
        for &(name, run) in named {
            cases.push((format!("{device}/{name}"), Box::new(move || run(&open()?.load(&KERNELS)?))));
        }
    };
    add(on_devices::CASES, "cpu", || Ok(Device::cpu()));
    add(on_devices::CASES, "held", Device::cpu_held);
    add(on_devices::CASES, "cuda", Device::cuda);
    add(on_gpu::CASES, "cuda", Device::cuda);
    #[cfg(target_os = "linux")]
    for &(name, run) in on_mock::CASES {
        cases.push((format!("mock/{name}"), Box::new(move || mock::install().and_then(|()| run()))));
    }
    cases
}

fn main() -> ExitCode {
    let Ok(wanted) = env::var(VARIABLE) else {
        let trials = cases()
            .into_iter()
            .map(|(name, _)| Trial::ignorable_test(name.clone(), move || supervise(&name)));
        let arguments = Arguments { test_threads: Some(1), ..Arguments::from_args() };
        return libtest_mimic::run(&arguments, trials.collect()).exit_code();
    };
    let (_, run) = cases().into_iter().find(|(name, _)| *name == wanted).expect("the case exists");
    let Err(error) = run() else { return ExitCode::SUCCESS };
    eprintln!("{error:?}");
    match error.downcast_ref() {
        Some(Error::NoDriver { .. } | Error::NoGpu { .. }) if wanted.starts_with("cuda/") => NO_GPU.into(),
        _ => ExitCode::FAILURE,
    }
}

fn supervise(name: &str) -> Result<Completion, libtest_mimic::Failed> {
    let output = Command::new(env::current_exe()?).env(VARIABLE, name).output()?;
    let needs_gpu = env::var("DYNPAR_REQUIRE_GPU").is_ok_and(|value| value == "1");
    match output.status.code() {
        Some(0) => Ok(Completion::Completed),
        Some(code) if code == i32::from(NO_GPU) && !needs_gpu => Ok(Completion::ignored_with("no GPU")),
        _ => Err(format!("{}\n{}", output.status, String::from_utf8_lossy(&output.stderr)).into()),
    }
}

fn single() -> Grid {
    Grid::new(1, 1)
}

#[track_caller]
fn assert_says<T: std::fmt::Debug, E: std::fmt::Display>(result: Result<T, E>, words: &str) {
    let message = match result {
        Ok(value) => panic!("expected an error that says {words:?}, got {value:?}"),
        Err(error) => error.to_string(),
    };
    assert!(message.contains(words), "{words:?} is not in {message:?}");
}

/// The same image, for the second copy of the crate.
fn twin_kernels() -> dynpar_twin::Image {
    dynpar_twin::include_kernels!("twin-kernels")
}
