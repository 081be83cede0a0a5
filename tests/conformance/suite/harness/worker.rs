//! The process that holds a device. It reads names of cases, and answers each with a verdict.

use std::ffi::{c_int, c_void};
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use dynpar::{Backend, Device, Error, Result};

use super::{Case, Rig, note};

/// Makes the program a worker for the back end that it names.
pub const VARIABLE: &str = "DYNPAR_CONFORMANCE_WORKER";

/// The last line of an answer. The lines before it are the case's own output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Passed,
    Failed,
    NoGpu,
}

impl Verdict {
    fn line(self) -> String {
        format!("=== {self:?} ===")
    }

    pub fn parse(line: &str) -> Option<Self> {
        [Self::Passed, Self::Failed, Self::NoGpu].into_iter().find(|verdict| line.ends_with(&verdict.line()))
    }

    fn send(self) {
        unsafe extern "C" {
            fn fflush(stream: *mut c_void) -> c_int;
        }
        // SAFETY: null stands for all of C's streams, through which the driver prints a kernel's lines.
        unsafe { fflush(std::ptr::null_mut()) };
        println!("{}", self.line());
    }
}

pub fn serve(cases: &[&Case], backend: Backend) -> ExitCode {
    let device = if backend == Backend::Cuda { Device::cuda() } else { Ok(Device::cpu_scheduled()) };
    let rig = match device.and_then(|device| Rig::new(&device)) {
        Ok(rig) => rig,
        Err(error) => {
            println!("{error}");
            let is_absent = matches!(error, Error::NoDriver { .. } | Error::NoGpu { .. });
            if is_absent { Verdict::NoGpu } else { Verdict::Failed }.send();
            return ExitCode::FAILURE;
        }
    };
    Verdict::Passed.send();
    for name in io::stdin().lines().map_while(io::Result::ok) {
        let case = cases.iter().find(|case| case.name() == name).expect("the supervisor is this program");
        match catch_unwind(AssertUnwindSafe(|| run(case, &rig))) {
            Ok(Ok(())) => Verdict::Passed,
            Ok(Err(error)) => {
                println!("error: {error}");
                Verdict::Failed
            }
            Err(_) => Verdict::Failed,
        }
        .send();
    }
    ExitCode::SUCCESS
}

fn run(case: &Case, rig: &Rig) -> Result<()> {
    (case.run)(rig)?;
    let quick = (!case.needs_scheduler).then(Device::cpu);
    for device in case.seeds.iter().copied().map(Device::cpu_seeded).chain(quick).filter(|_| !rig.is_gpu()) {
        note(device.name());
        let rig = Rig::new(&device)?;
        (case.run)(&rig)?;
        rig.synchronize()?;
    }
    if case.is_alone { Ok(()) } else { rig.synchronize() }
}
