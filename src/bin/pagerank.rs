//! Ranks the vertices of a graph.

use std::process::ExitCode;

use clap::Parser;
use dynpar_demos::harness::{self, Demo, GraphInput, Options};
use dynpar_demos::input::GraphOptions;
use dynpar_demos::pagerank::{Pagerank, Settings};

/// PageRank of a directed graph. Repeated edges count, and the rank of a vertex with no way out goes to all
#[derive(Parser)]
#[command(name = "pagerank", after_help = "--out writes each vertex's rank, as CSV.")]
struct Args {
    #[command(flatten)]
    input: GraphInput,
    /// The part of a rank that follows the edges: at least 0, and below 1
    #[arg(long, value_name = "SHARE", default_value_t = Settings::default().damping(), allow_hyphen_values = true)]
    damping: f32,
    /// Stop once a round changes the ranks by less than this, summed over all vertices
    #[arg(long, value_name = "CHANGE", default_value_t = Settings::default().tolerance(), allow_hyphen_values = true)]
    tolerance: f32,
    #[command(flatten)]
    options: Options,
}

fn main() -> ExitCode {
    harness::main(|args: Args| {
        let settings = Settings::new(args.damping, args.tolerance)?;
        let demo = Demo::open::<Pagerank>(args.options)?;
        let (name, graph) = args.input.graph(&demo, GraphOptions::default())?;
        demo.run(name, Pagerank::new(demo.module(), graph, settings)?)
    })
}
