//! Finds the fewest edges from a source to each vertex.

use std::process::ExitCode;

use clap::Parser;
use dynpar_demos::bfs::Bfs;
use dynpar_demos::harness::{self, Demo, Options, SearchInput};
use dynpar_demos::input::GraphOptions;

/// Finds the fewest edges from a source to each vertex
#[derive(Parser)]
#[command(name = "bfs", after_help = "--out writes CSV: each vertex and its level, empty if not reached.")]
struct Args {
    #[command(flatten)]
    input: SearchInput,
    #[command(flatten)]
    options: Options,
}

fn main() -> ExitCode {
    harness::main(|args: Args| {
        let demo = Demo::open::<Bfs>(args.options)?;
        let (name, graph, source) = args.input.load(&demo, GraphOptions::default())?;
        demo.run(name, Bfs::new(demo.module(), graph, source)?)
    })
}
