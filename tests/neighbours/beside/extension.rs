//! A library with its own copy of dynpar, as each Python extension has.

use dynpar::{Device, Grid, Image};
use neighbour_kernels::fan_out;

static KERNELS: Image = dynpar::include_kernels!("neighbour-kernels");

/// Launches 100,000 children `rounds` times, and tells how many ran.
#[unsafe(no_mangle)]
extern "C" fn launch_children(rounds: u32) -> u32 {
    let run = || {
        let module = Device::cuda()?.load(&KERNELS)?;
        let mut counter = module.device().zeros(1)?;
        for _ in 0..rounds {
            module.launch::<fan_out>(Grid::new(400, 250), (&mut counter,))?.wait()?;
        }
        counter.read(0)
    };
    run().inspect_err(|error| eprintln!("{error}")).unwrap_or(0)
}
