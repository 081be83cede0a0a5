//! The picture drawn pixel by pixel on the host, for the check.
//!
//! It rounds as the kernels do, since near the set one last bit changes a dwell.

use std::array;

use rayon::prelude::*;

use super::Scene;

/// Pixels that are iterated side by side, which the compiler turns into vector instructions.
const LANES: usize = 32;

/// The dwell of each pixel, row by row.
pub(super) fn dwells(scene: Scene) -> Vec<u32> {
    let size = scene.size as usize;
    let mut dwells = vec![0; size * size];
    dwells.par_chunks_mut(size).enumerate().for_each(|(y, row)| {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
            // SAFETY: this processor has both features.
            return unsafe { draw_row_with_fma(scene, y, row) };
        }
        draw_row(scene, y, row);
    });
    dwells
}

/// Without these features each fused multiply-add is a function call.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma")]
fn draw_row_with_fma(scene: Scene, y: usize, row: &mut [u32]) {
    draw_row(scene, y, row);
}

#[inline(always)]
fn draw_row(Scene { max_dwell, corner, step, .. }: Scene, y: usize, row: &mut [u32]) {
    let c_im = (y as f32).mul_add(step[1], corner[1]);
    for (nth, pixels) in row.chunks_mut(LANES).enumerate() {
        let c_re: [f32; LANES] =
            array::from_fn(|lane| ((nth * LANES + lane) as f32).mul_add(step[0], corner[0]));
        let (mut re, mut im, mut inside, mut dwells) = (c_re, [c_im; LANES], [1u32; LANES], [0; LANES]);
        for _ in 0..max_dwell {
            let mut any_inside = 0;
            for lane in 0..LANES {
                let (a, b) = (re[lane], im[lane]);
                inside[lane] &= u32::from(a.mul_add(a, b * b) < 4.0);
                dwells[lane] += inside[lane];
                any_inside |= inside[lane];
                (re[lane], im[lane]) = (a.mul_add(a, c_re[lane] - b * b), (a + a).mul_add(b, c_im));
            }
            if any_inside == 0 {
                break;
            }
        }
        pixels.copy_from_slice(&dwells[..pixels.len()]);
    }
}
