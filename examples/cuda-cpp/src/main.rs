//! Runs a parent that nvcc built, and launches a C++ child from a Rust parent. It needs a GPU.

use std::time::Instant;

use dynpar::{Device, Grid, Image, Result, Route};
use mixed_kernels::sum_of_squares;

static CPP_PARENT: Image = dynpar::include_kernels!("parent");
static RUST_PARENT: Image = dynpar::include_kernels!("mixed-kernels");

fn main() -> Result<()> {
    let gpu = Device::cuda()?;
    for route in [Route::Auto, Route::Link] {
        rust_parent(&gpu, route)?;
        cpp_parent(&gpu, route)?;
    }
    Ok(())
}

fn rust_parent(gpu: &Device, route: Route) -> Result<()> {
    let (mut data, mut total) = (gpu.zeros::<u32>(1000)?, gpu.zeros::<u32>(1)?);
    gpu.synchronize()?;

    let start = Instant::now();
    let module = gpu.load_with(&RUST_PARENT, route)?;
    let loaded = start.elapsed();
    module.launch::<sum_of_squares>(Grid::new(1, 1), (&mut data, &mut total))?.wait()?;
    let (finished, taken) = (start.elapsed(), module.route().unwrap_or(route));

    let total = total.read(0)?;
    assert_eq!(total, (0..1000).map(|at| at * at).sum::<u32>());
    println!("Rust parent, C++ child, {taken:?} route: {total}");
    println!("  loaded after {loaded:.1?}, first launch over after {finished:.1?}");
    Ok(())
}

fn cpp_parent(gpu: &Device, route: Route) -> Result<()> {
    const COUNTS: [u32; 4] = [3, 10, 100, 1000];
    let (counts, sums) = (gpu.upload(&COUNTS)?, gpu.zeros::<u32>(COUNTS.len())?);
    let (module, grid) = (gpu.load_with(&CPP_PARENT, route)?, Grid::new(1, COUNTS.len() as u32));
    // SAFETY: these are its parameters, each thread has an element of both, and its four launches
    // are far below the pending limit.
    unsafe { module.launch_foreign("triangles", grid, &[&counts.as_ptr(), &sums.as_ptr()]) }?.wait()?;

    let sums = sums.to_vec()?;
    assert_eq!(sums, COUNTS.map(|count| count * (count + 1) / 2));
    println!("C++ parent, C++ child, {:?} route: {sums:?}", module.route().unwrap_or(route));
    Ok(())
}
