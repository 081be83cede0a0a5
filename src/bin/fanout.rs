//! Measures what a launch from the device costs.

use std::process::ExitCode;

use clap::Parser;
use dynpar_demos::fanout::{Chain, Fanout, Shape, Stream};
use dynpar_demos::harness::{self, Demo, Options};

/// Launches many one-thread grids from the device, and checks that each runs exactly once
#[derive(Parser)]
#[command(name = "fanout")]
struct Args {
    /// How many child grids [default: up to a million, as suits the stream and the back end]
    #[arg(long, value_name = "N")]
    launches: Option<u32>,
    /// The stream that the children go into
    #[arg(long, value_enum, default_value_t)]
    stream: Stream,
    /// Have each grid launch the next, instead of one parent launching all
    #[arg(long, value_enum, conflicts_with = "stream")]
    chain: Option<Chain>,
    /// How many launches can wait for a slot [default: all of them]
    #[arg(long, value_name = "N")]
    queue_capacity: Option<u64>,
    #[command(flatten)]
    options: Options,
}

fn main() -> ExitCode {
    harness::main(|args: Args| {
        let demo = Demo::open::<Fanout>(args.options)?;
        let shape = args.chain.map_or(Shape::Wide(args.stream), Shape::Chain);
        let launches = args.launches.unwrap_or(match shape {
            Shape::Wide(Stream::FireAndForget) => demo.by_backend(1_000_000, 20_000),
            _ => 5000,
        });
        let fanout = Fanout::new(demo.module(), shape, launches, args.queue_capacity)?;
        demo.run(format_args!("{shape}:{launches}"), fanout)
    })
}
