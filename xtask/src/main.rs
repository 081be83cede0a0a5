//! `cargo xtask`: sets up, runs, tests, checks and packs the workspace. It builds without CUDA.

mod cross_check;
mod new;
mod pack;
mod process;
mod released;
mod setup;
mod workspace;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Args, Parser};

/// Sets up, runs, tests, checks and packs dynpar.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Installs into .toolkit/ what this machine lacks of CUDA and rust-src
    Setup(setup::Extras),
    /// Sets up, then calls `cargo run`, as in `cargo xtask run --release --bin spmv -- --help`
    Run(CargoArguments),
    /// Sets up, then calls `cargo test` on the whole workspace
    Test(CargoArguments),
    /// Sets up, then writes a project that uses dynpar, with a test
    New(new::Options),
    /// Puts stripped demos, tests and benchmarks into pack/, for a machine that has no Rust
    Pack(pack::Options),
    /// Checks and lints the device and kernel crates as the GPU build sees them
    CheckGpu {
        /// The folder of another workspace to check, such as an example's
        workspace: Option<PathBuf>,
    },
    /// Checks that the released programs still compile, and that no released item has changed
    CheckReleased,
    /// Checks that the libraries and demos compile for Windows
    CheckWindows,
}

#[derive(Args)]
struct CargoArguments {
    /// Passed on to cargo
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

fn main() -> ExitCode {
    run(Task::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn run(task: Task) -> Result<ExitCode> {
    // `new` first checks its arguments, since set-up can take minutes.
    if !matches!(task, Task::New(_)) {
        setup::everything(matches!(task, Task::Setup(_)))?;
    }
    match task {
        Task::Run(_) => return forward("run"),
        Task::Test(_) => return forward("test"),
        Task::Setup(extras) => setup::extras(&extras)?,
        Task::New(options) => new::project(&options)?,
        Task::Pack(options) => pack::pack(&options)?,
        Task::CheckGpu { workspace } => cross_check::gpu(&workspace.unwrap_or_else(workspace::root))?,
        Task::CheckReleased => released::check()?,
        Task::CheckWindows => cross_check::windows()?,
    }
    Ok(ExitCode::SUCCESS)
}

fn forward(subcommand: &str) -> Result<ExitCode> {
    // These are read raw because clap drops a leading `--`, which cargo needs.
    let arguments: Vec<_> = std::env::args_os().skip(2).collect();
    let mut cargo = workspace::cargo(subcommand);
    if subcommand == "test" && !selects_packages(&arguments) {
        cargo.arg("--workspace");
    }
    let status = cargo.args(arguments).status().context("cannot run cargo")?;
    Ok(status.code().and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from))
}

fn selects_packages(arguments: &[OsString]) -> bool {
    let mut for_cargo =
        arguments.iter().map(|argument| argument.to_string_lossy()).take_while(|text| text != "--");
    for_cargo.any(|text| ["-p", "--package", "--workspace"].iter().any(|flag| text.starts_with(flag)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chosen_package_replaces_the_workspace() {
        let selects = |line: &str| selects_packages(&line.split(' ').map(OsString::from).collect::<Vec<_>>());
        assert!(selects("--release -p dynpar") && selects("--package=dynpar") && selects("--workspace"));
        assert!(!selects("--profile dev") && !selects("-- -p"));
    }
}
