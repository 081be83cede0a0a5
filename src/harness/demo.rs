//! The course of a demo binary, from its flags to its exit status.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;
use dynpar::{Backend, Module};

use super::measure::measure;
use super::out_file::OutFile;
use super::progress::Progress;
use super::report::{Row, Setting};
use super::{Error, Options, Result, Strategy, Workload};
use crate::KERNELS;

/// The `main` of a demo: parses the flags, runs `demo`, and prints its error in one line.
pub fn main<A: Parser>(demo: impl FnOnce(A) -> Result<()>) -> ExitCode {
    let version = format!("{} (kernels built by {})", env!("CARGO_PKG_VERSION"), KERNELS.compiler());
    let matches = A::command().version(&*version.leak()).get_matches();
    match demo(A::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            note(format_args!("error: {error}"));
            ExitCode::FAILURE
        }
    }
}

/// Prints a line. A reader that has had enough, as `head` does, is no error.
pub fn print(line: impl Display) -> Result<()> {
    match writeln!(io::stdout(), "{line}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Error::Print(error)),
        _ => Ok(()),
    }
}

/// There is nowhere left to report a failure to write to standard error.
fn note(line: impl Display) {
    _ = writeln!(io::stderr(), "{line}");
}

/// A demo whose flags are valid and whose device is open.
#[derive(Debug)]
pub struct Demo {
    options: Options,
    strategies: Vec<Strategy>,
    out: Option<OutFile>,
    module: Module,
}

impl Demo {
    /// Call it before reading the input, so that a mistake in the flags costs no wait.
    pub fn open<W: Workload>(options: Options) -> Result<Self> {
        let strategies = Strategy::select(&options.strategy, W::STRATEGIES)?;
        let out = options.out.as_deref().map(OutFile::new).transpose()?;
        let device = options.backend.open()?;
        if let Some(reason) = device.fallback_reason() {
            let missing = if matches!(reason, dynpar::Error::NoDriver { .. }) { "driver" } else { "GPU" };
            note(format_args!("no NVIDIA {missing} found: running on the CPU back end"));
        }
        Ok(Self { options, strategies, out, module: device.load(&KERNELS)? })
    }

    /// The kernels, on the device that `--backend` chose.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// The value of `--seed`.
    pub fn seed(&self) -> u64 {
        self.options.seed
    }

    /// Whether standard output is for JSON alone.
    pub fn prints_json(&self) -> bool {
        self.options.json
    }

    /// The default that suits the back end in use.
    pub fn by_backend<T>(&self, on_gpu: T, on_cpu: T) -> T {
        if self.module.device().backend() == Backend::Cpu { on_cpu } else { on_gpu }
    }

    /// Runs `generate`, and says so on a terminal.
    pub fn generating<T>(&self, input: impl Display, generate: impl FnOnce() -> T) -> T {
        let progress = Progress::new(input);
        progress.say("generating");
        generate()
    }

    /// Times and checks each chosen strategy, prints the outcome and writes `--out`. `input` names
    /// the input in what is printed.
    pub fn run<W: Workload>(&self, input: impl Display, mut workload: W) -> Result<()> {
        let setting = Setting {
            device: self.module.device(),
            input: input.to_string(),
            input_bytes: workload.input_bytes(),
            launches: workload.launches(),
            repeat: self.options.repeat.unwrap_or(self.by_backend(5, 1)),
            is_checked: !self.options.no_check,
        };
        let (mut rows, mut last) = (Vec::new(), None);
        let outcome = self.strategies.iter().try_for_each(|&strategy| {
            // A result may take gigabytes, so two are never held at once.
            last = None;
            let (median, run) = measure(&mut workload, strategy, setting.repeat, setting.is_checked)?;
            last = Some(run.output);
            let row = Row { strategy, median, tally: run.tally, results: run.results };
            let printed = if self.options.json { print(setting.json(&row)) } else { Ok(()) };
            rows.push(row);
            printed
        });
        // The strategies before one that failed are still worth showing.
        if !self.options.json && !rows.is_empty() {
            print(setting.table(&rows))?;
            if rows.len() > 1 && self.by_backend(false, true) {
                print("The CPU back end emulates a GPU: its ratios say nothing about a real one.")?;
            }
        }
        outcome?;
        let (Some(out), Some(output)) = (&self.out, last) else { return Ok(()) };
        out.write(|file| workload.write(&output, file))
    }
}
