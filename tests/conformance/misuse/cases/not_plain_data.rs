use dynpar_device::prelude::*;
use dynpar_device::{Pod, Zeroable};

#[derive(Clone, Copy)]
struct Unmarked(u32);

#[kernel]
fn take(_value: Unmarked) {}

#[derive(Clone, Copy, Pod, Zeroable)]
#[bytemuck(crate = "dynpar_device::bytemuck")]
#[repr(C)]
struct Padded(u8, u32);

#[derive(Clone, Copy, Pod, Zeroable)]
#[bytemuck(crate = "dynpar_device::bytemuck")]
#[repr(transparent)]
struct Wrapped<T>(T);

#[kernel]
fn take_wrapped(_value: Wrapped<bool>) {}

fn main() {}
