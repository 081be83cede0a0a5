//! Builds a quadtree.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use dynpar_demos::harness::{self, Demo, Options};
use dynpar_demos::input::{PointSpec, read_points};
use dynpar_demos::quadtree::Quadtree;

/// Builds a quadtree, splitting each node of over 32 points down to depth 24
#[derive(Parser)]
#[command(name = "quadtree", after_help = "--out writes a PNG of the points and the leaves.")]
struct Args {
    /// An x and a y on each line, gzipped or not; - is standard input
    file: Option<PathBuf>,
    /// uniform:N, clustered:N or coincident:N [default: clustered:2^22 on a GPU, clustered:2^15 on the CPU]
    #[arg(long, value_name = "SPEC", conflicts_with = "file")]
    generate: Option<PointSpec>,
    #[command(flatten)]
    options: Options,
}

fn main() -> ExitCode {
    harness::main(|args: Args| {
        let demo = Demo::open::<Quadtree>(args.options)?;
        let (name, points) = match args.file {
            Some(path) => (path.display().to_string(), read_points(path)?),
            None => {
                let spec = args
                    .generate
                    .map_or_else(|| demo.by_backend("clustered:2^22", "clustered:2^15").parse(), Ok)?;
                (spec.to_string(), demo.generating(spec, || spec.generate(demo.seed())))
            }
        };
        demo.run(name, Quadtree::new(demo.module(), points)?)
    })
}
