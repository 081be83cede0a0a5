use dynpar_device::prelude::*;

#[kernel]
fn child(value: &u32) {}

fn main() {}
