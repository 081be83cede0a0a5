//! Multiplies a sparse matrix by a vector.

use std::process::ExitCode;

use clap::Parser;
use dynpar_demos::harness::{self, Demo, GraphInput, Options};
use dynpar_demos::spmv::Spmv;

/// Multiplies a sparse matrix by the vector 1, 2, ..., 7, 1, 2, ...
#[derive(Parser)]
#[command(name = "spmv", after_help = "--out writes the product, an element on each line.")]
struct Args {
    #[command(flatten)]
    input: GraphInput,
    #[command(flatten)]
    options: Options,
}

fn main() -> ExitCode {
    harness::main(|args: Args| {
        let demo = Demo::open::<Spmv>(args.options)?;
        let (name, matrix) = args.input.matrix(&demo)?;
        if matrix.rounded_values > 0 {
            eprintln!("warning: {name}: 32-bit floats round {} of its whole numbers", matrix.rounded_values);
        }
        demo.run(name, Spmv::new(demo.module(), matrix)?)
    })
}
