//! Prints a tree of grids, each launched on the device by its parent.

use std::process::ExitCode;

use clap::Parser;
use dynpar_demos::harness::{self, Demo, Options};
use dynpar_demos::hello::Hello;

/// Prints a tree of grids, each launched on the device by its parent
#[derive(Parser)]
#[command(name = "hello")]
struct Args {
    /// How deep the tree is, from 0 to 10
    #[arg(long, value_name = "N", default_value_t = 2)]
    depth: u32,
    #[command(flatten)]
    options: Options,
}

fn main() -> ExitCode {
    harness::main(|args: Args| {
        let demo = Demo::open::<Hello>(args.options)?;
        let hello = Hello::new(demo.module(), args.depth)?;
        if !demo.prints_json() {
            hello.print_tree()?;
            harness::print("")?;
        }
        demo.run(format_args!("depth {}", args.depth), hello)
    })
}
