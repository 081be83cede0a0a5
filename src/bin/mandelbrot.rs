//! Draws the Mandelbrot set.

use std::process::ExitCode;

use clap::Parser;
use dynpar_demos::harness::{self, Demo, Options};
use dynpar_demos::mandelbrot::{Mandelbrot, Scene, View};

/// Draws the Mandelbrot set, pixel by pixel or by splitting tiles
#[derive(Parser)]
#[command(name = "mandelbrot", after_help = "--out writes a PNG.")]
struct Args {
    /// The pixels along each side [default: 8192 on a GPU, 512 on the CPU]
    #[arg(long, value_name = "N")]
    size: Option<u32>,
    /// The most iterations for a pixel
    #[arg(long, value_name = "N", default_value_t = 512)]
    max_dwell: u32,
    /// The part of the plane to draw [default: -1.5,0.5,-1,1]
    #[arg(long, value_name = "LEFT,RIGHT,BOTTOM,TOP", allow_hyphen_values = true)]
    view: Option<View>,
    #[command(flatten)]
    options: Options,
}

fn main() -> ExitCode {
    harness::main(|args: Args| {
        let demo = Demo::open::<Mandelbrot>(args.options)?;
        let size = args.size.unwrap_or(demo.by_backend(8192, 512));
        let scene = Scene::new(args.view.unwrap_or_default(), size, args.max_dwell)?;
        demo.run(
            format_args!("{size}x{size}, dwell {}", args.max_dwell),
            Mandelbrot::new(demo.module(), scene)?,
        )
    })
}
