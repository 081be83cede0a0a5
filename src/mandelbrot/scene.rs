//! What part of the plane is drawn, and how finely.

use std::str::FromStr;

use crate::harness::{Error, Result};

/// The kernels number a picture's pixels in 32 bits.
const MAX_SIZE: u32 = 65_535;

/// A pixel inside the set takes this many steps, and f32 has long run out of detail by then.
const MAX_DWELL: u32 = 1 << 24;

/// A rectangle of the complex plane, parsed from `LEFT,RIGHT,BOTTOM,TOP`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct View {
    corner: [f32; 2],
    extent: [f32; 2],
}

/// [-1.5, 0.5] × [-1, 1].
impl Default for View {
    fn default() -> Self {
        Self { corner: [-1.5, -1.0], extent: [2.0, 2.0] }
    }
}

impl FromStr for View {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers: Result<Vec<f32>, _> = text.split(',').map(|number| number.trim().parse()).collect();
        let Ok(&[left, right, bottom, top]) = numbers.as_deref() else {
            return Err("expected four numbers, such as -1.5,0.5,-1,1");
        };
        let extent = [right - left, top - bottom];
        if !extent.iter().all(|&extent| extent.is_finite() && extent > 0.0) {
            return Err("as f32, the numbers must be finite, with LEFT below RIGHT and BOTTOM below TOP");
        }
        Ok(Self { corner: [left, bottom], extent })
    }
}

/// A square picture of a [`View`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scene {
    pub(super) size: u32,
    pub(super) max_dwell: u32,
    pub(super) corner: [f32; 2],
    pub(super) step: [f32; 2],
}

impl Scene {
    /// `size` by `size` pixels, each of which gets up to `max_dwell` iterations.
    pub fn new(view: View, size: u32, max_dwell: u32) -> Result<Self> {
        for (name, value, most) in [("size", size, MAX_SIZE), ("dwell limit", max_dwell, MAX_DWELL)] {
            if !(1..=most).contains(&value) {
                return Err(Error::Unsupported(format!("the {name} must be from 1 to {most}, not {value}")));
            }
        }
        Ok(Self {
            size,
            max_dwell,
            corner: view.corner,
            step: view.extent.map(|extent| extent / size as f32),
        })
    }
}
