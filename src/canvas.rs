//! A square picture to draw dots and lines on.

use std::io::{self, Write};

use crate::harness::write_png;

const SIDE: u32 = 2048;
const PAPER: Colour = [252, 252, 248];

/// Red, green and blue.
pub type Colour = [u8; 3];

/// It shows the unit square, with y upwards. What lies outside is left out.
pub struct Canvas(Vec<Colour>);

impl Canvas {
    pub fn new() -> Self {
        Self(vec![PAPER; (SIDE * SIDE) as usize])
    }

    pub fn dot(&mut self, at: [f32; 2], colour: Colour) {
        if at.iter().all(|along| (0.0..=1.0).contains(along)) {
            let [x, y] = at.map(|along| ((along * SIDE as f32) as u32).min(SIDE - 1));
            self.0[((SIDE - 1 - y) * SIDE + x) as usize] = colour;
        }
    }

    pub fn line(&mut self, from: [f32; 2], to: [f32; 2], colour: Colour) {
        let (right, up) = (to[0] - from[0], to[1] - from[1]);
        let steps = ((right.abs().max(up.abs()) * SIDE as f32).ceil() as u32).clamp(1, 2 * SIDE);
        for share in (0..=steps).map(|step| step as f32 / steps as f32) {
            self.dot([from[0] + share * right, from[1] + share * up], colour);
        }
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        write_png(out, (SIDE, SIDE), |y, row| {
            row.copy_from_slice(&self.0[(y * SIDE) as usize..][..row.len()])
        })
    }
}
