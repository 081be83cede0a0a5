//! The host crate's own rules, on the CPU back end.

mod buffers;
mod copies;
mod devices;
mod graphs;
mod kernels;
mod launches;
mod released_forms;
mod seeds;
mod waiting;
mod worklists;

use dynpar::{Device, Grid, Image, Module};

fn open() -> (Device, Module) {
    let device = Device::cpu();
    let module = device.load(&Image::cpu_only()).unwrap();
    (device, module)
}

fn one_thread() -> Grid {
    Grid::new(1, 1)
}

#[track_caller]
fn assert_says<T: std::fmt::Debug>(result: dynpar::Result<T>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}
