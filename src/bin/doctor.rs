//! Says whether the demos can run here, and how to fix what is missing.

use std::process::ExitCode;

use clap::Parser;
use dynpar_demos::doctor;
use dynpar_demos::harness::{self, BackendChoice, Error};

/// Shows the built kernels, the driver, the GPU and its limits, and tries a launch from the device
#[derive(Parser)]
#[command(name = "doctor")]
struct Args {
    /// What to examine. With `cuda`, a missing driver or GPU is a failure
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    backend: BackendChoice,
}

fn main() -> ExitCode {
    harness::main(|args: Args| {
        let findings = doctor::examine(args.backend);
        for finding in &findings {
            let mark = if finding.is_fault { "FAILED: " } else { "" };
            harness::print(format_args!("{:<16}{mark}{}", finding.subject, finding.detail))?;
        }
        let fault = findings.into_iter().find(|finding| finding.is_fault);
        fault.map_or(Ok(()), |fault| Err(Error::Unsupported(fault.detail)))
    })
}
