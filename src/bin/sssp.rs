//! Finds the shortest paths from a source, in a graph with no negative weight.

use std::process::ExitCode;

use clap::Parser;
use dynpar_demos::harness::{self, Demo, Options, SearchInput};
use dynpar_demos::input::GraphOptions;
use dynpar_demos::sssp::Sssp;

/// Finds the shortest paths from a source, in a graph with no negative weight
#[derive(Parser)]
#[command(
    name = "sssp",
    after_help = "--out writes CSV: each vertex and its distance, empty if not reached."
)]
struct Args {
    #[command(flatten)]
    input: SearchInput,
    #[command(flatten)]
    options: Options,
}

fn main() -> ExitCode {
    harness::main(|args: Args| {
        let demo = Demo::open::<Sssp>(args.options)?;
        let (name, graph, source) = args.input.load(&demo, GraphOptions::default().weighted(true))?;
        if graph.rounded_weights > 0 {
            eprintln!("warning: {name}: 32-bit floats round {} of its whole weights", graph.rounded_weights);
        }
        demo.run(name, Sssp::new(demo.module(), graph, source)?)
    })
}
