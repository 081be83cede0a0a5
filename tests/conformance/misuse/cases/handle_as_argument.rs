use dynpar_device::prelude::*;

#[derive(KernelArg, Clone, Copy)]
#[repr(C)]
struct Handles {
    scope: Scope,
    stream: &'static dynpar_device::Stream,
    event: &'static dynpar_device::Event,
}

fn main() {}
