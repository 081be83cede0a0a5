use dynpar_device::prelude::*;

#[kernel]
fn child(_table: [u8; 4033]) {}

fn main() {}
