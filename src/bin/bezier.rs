//! Turns curves into lines.

use std::process::ExitCode;

use clap::Parser;
use dynpar_demos::bezier::{Bezier, DEFAULT_TOLERANCE};
use dynpar_demos::harness::{self, Demo, Options};
use dynpar_demos::input::generate_curves;

/// Turns random Bézier curves into as many lines as their bends need
#[derive(Parser)]
#[command(name = "bezier", after_help = "--out writes a PNG.")]
struct Args {
    /// The number of curves [default: 262144 on a GPU, 2000 on the CPU]
    #[arg(long, value_name = "N")]
    curves: Option<u32>,
    /// How far a line may stray from its curve, as a share of the picture's side
    #[arg(long, value_name = "SHARE", default_value_t = DEFAULT_TOLERANCE, allow_negative_numbers = true)]
    tolerance: f32,
    #[command(flatten)]
    options: Options,
}

fn main() -> ExitCode {
    harness::main(|args: Args| {
        let demo = Demo::open::<Bezier>(args.options)?;
        let count = args.curves.unwrap_or(demo.by_backend(1 << 18, 2000));
        let name = format!("{count} curves");
        let curves = demo.generating(&name, || generate_curves(count, demo.seed()))?;
        demo.run(name, Bezier::new(demo.module(), curves, args.tolerance)?)
    })
}
