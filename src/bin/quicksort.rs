//! Sorts numbers.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use dynpar_demos::harness::{self, Demo, Options};
use dynpar_demos::input::{KeySpec, Keys, read_keys};
use dynpar_demos::quicksort::Quicksort;

/// Sorts numbers with a three-way quicksort
#[derive(Parser)]
#[command(name = "quicksort", after_help = "--out writes the sorted keys, one on each line.")]
struct Args {
    /// Whole or decimal numbers, gzipped or not; - is standard input
    file: Option<PathBuf>,
    /// uniform:N, equal:N, sorted:N or reversed:N [default: uniform:2^24 on a GPU, uniform:2^18 on the CPU]
    #[arg(long, value_name = "SPEC", conflicts_with = "file")]
    generate: Option<KeySpec>,
    #[command(flatten)]
    options: Options,
}

fn main() -> ExitCode {
    harness::main(|args: Args| {
        let demo = Demo::open::<Quicksort>(args.options)?;
        let (name, keys) = match args.file {
            Some(path) => (path.display().to_string(), read_keys(path)?),
            None => {
                let spec = args
                    .generate
                    .map_or_else(|| demo.by_backend("uniform:2^24", "uniform:2^18").parse(), Ok)?;
                (spec.to_string(), Keys::U32(demo.generating(spec, || spec.generate(demo.seed()))))
            }
        };
        demo.run(name, Quicksort::new(demo.module(), keys)?)
    })
}
