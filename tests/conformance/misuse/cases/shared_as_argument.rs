use dynpar_device::prelude::*;

#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
struct Tile {
    cells: Shared<f32>,
}

fn main() {}
