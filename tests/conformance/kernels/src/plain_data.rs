//! Arguments that are only `Pod`, and enums. This crate does not depend on bytemuck, so its derives name the re-export.

use dynpar_device::prelude::*;
use dynpar_device::{Pod, Zeroable};
pub use glam::{Vec3, Vec4};
pub use half::f16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[bytemuck(crate = "dynpar_device::bytemuck")]
#[repr(C)]
pub struct Particle {
    pub place: Vec3,
    pub charges: [f16; 2],
    pub colour: Vec4,
}

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[bytemuck(crate = "dynpar_device::bytemuck")]
#[repr(transparent)]
pub struct Wrapped<T>(pub T);

#[derive(Clone, Copy, Default, KernelArg, Zeroable)]
#[bytemuck(crate = "dynpar_device::bytemuck")]
#[repr(i8)]
pub enum Direction {
    Back = -3,
    #[default]
    Still = 0,
    Forth = 2,
}

/// Plain data beside a view, which the host must still see.
#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
pub struct Target<T: Pod> {
    pub direction: Direction,
    pub colour: Vec4,
    pub out: SliceMut<T>,
}

/// Adds a particle that is made of its arguments.
#[kernel]
pub fn place(charge: f16, place: Vec3, at: Wrapped<u32>, target: Target<Particle>) {
    let place = place * f32::from(target.direction as i8);
    target.out.set(at.0, Particle { place, charges: [charge, -charge], colour: target.colour });
}

#[kernel(instances(<Particle>))]
pub fn store<T: Pod>(value: T, at: u32, out: SliceMut<T>) {
    out.set(at, value);
}

/// Fills three elements, through each kind of launch.
#[kernel]
pub fn relay(scope: Scope, particle: Particle, direction: Direction, out: SliceMut<Particle>) {
    let target = Target { direction, colour: particle.colour, out };
    launch!(scope, place<<<1, 1, 0, FireAndForget>>>(particle.charges[0], particle.place, Wrapped(0), target));
    scope.launch::<place>(Grid::new(1, 1), BlockStream, (particle.charges[1], Vec3::X, Wrapped(1), target));
    launch!(scope, store::<Particle><<<1, 1, 0, Tail>>>(particle, 2, out));
}
