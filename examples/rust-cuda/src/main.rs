//! A cust program that lends its context, stream and buffers to dynpar for one launch.

use std::error::Error;
use std::process::ExitCode;

use cust::prelude::*;
use dynpar::{Device, Grid, Image};
use row_kernels::scale_rows;

static KERNELS: Image = dynpar::include_kernels!("rows");

const ROWS: u32 = 20;

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<(), Box<dyn Error>> {
    println!("kernels built by {}", KERNELS.compiler());
    // Row `n` has `n * n` elements, so every result is a small whole number.
    let starts: Vec<u32> = (0..=ROWS).map(|row| (0..=row).map(|n| n * n).sum()).collect();
    let factors = (1..=ROWS).flat_map(|n| (0..n * n).map(move |_| n as f32));
    let values: Vec<f32> = (0..starts[ROWS as usize]).map(|at| (at % 7) as f32).collect();
    let len = values.len();

    let context = cust::quick_init().map_err(|error| format!("this example needs an NVIDIA GPU: {error}"))?;
    let stream = Stream::new(StreamFlags::DEFAULT, None)?;
    let input = values.as_slice().as_dbuf()?;
    let (doubled, output) = (DeviceBuffer::<f32>::zeroed(len)?, DeviceBuffer::<f32>::zeroed(len)?);

    // PTX that launches must be linked with the device runtime, so dynpar loads the module.
    let gpu = Device::adopt(&context)?;
    let module = gpu.load(&KERNELS)?;

    let scale = module.as_cust().ok_or("the module is not on a GPU")?.get_function("scale")?;
    let blocks = len.div_ceil(256) as u32;
    // SAFETY: these are its parameters, and both buffers have `len` elements.
    unsafe {
        launch!(scale<<<blocks, 256, 0, stream>>>(input.as_device_ptr(), len, 2.0_f32, doubled.as_device_ptr()))?
    };

    // SAFETY: cust's stream and buffers outlive these, and all work on the buffers is on that stream.
    let (same_stream, from, mut to) = unsafe {
        let register = |buffer: &DeviceBuffer<f32>| gpu.register::<f32>(buffer.as_device_ptr().as_raw(), len);
        (gpu.adopt_stream(&stream)?, register(&doubled)?, register(&output)?)
    };
    let (starts, mut total) = (gpu.upload(&starts)?, gpu.zeros::<f32>(1)?);
    let args = (&starts, &from, &mut to, &mut total);
    module.launcher().stream(&same_stream).launch::<scale_rows>(Grid::new(1, ROWS), args)?.wait()?;

    let mut expected: Vec<f32> = values.iter().map(|value| 2.0 * value).collect();
    check("`scale`, launched by cust", &doubled.as_host_vec()?, &expected)?;
    expected.iter_mut().zip(factors).for_each(|(value, factor)| *value *= factor);
    check("`scale`, launched for each row by `scale_rows`", &output.as_host_vec()?, &expected)?;
    check("`add_up`, launched after them", &total.to_vec()?, &[expected.iter().sum()])
}

fn check(what: &str, found: &[f32], expected: &[f32]) -> Result<(), Box<dyn Error>> {
    if let Some(at) = (0..expected.len()).find(|&at| found[at] != expected[at]) {
        return Err(format!("{what}: element {at} is {}, not {}", found[at], expected[at]).into());
    }
    println!("{what}: correct, with a sum of {}", found.iter().sum::<f32>());
    Ok(())
}
