//! The Mandelbrot set, pixel by pixel or tile by tile.

mod reference;
mod scene;

use std::cell::OnceCell;
use std::io::{self, Write};

use dynpar::{Buffer, Device, Grid, Module, WorklistBuffer};
use dynpar_kernels::mandelbrot::{
    self as kernels, Picture, TILE_THREADS, Tile, most_tiles, root_lines_grid, root_tiles,
};
use rayon::prelude::*;
pub use scene::{Scene, View};

use crate::harness::{Result, Results, Strategy, Tally, Workload, dynamic_limits, naive_limits, write_png};

/// The side of a block of `flat`.
const BLOCK_SIDE: u32 = 16;

/// Above any scene's dwell limit.
const UNDRAWN: u32 = u32::MAX;

/// A picture on a device.
#[derive(Debug)]
pub struct Mandelbrot {
    module: Module,
    naive: Module,
    scene: Scene,
    dwells: Buffer<u32>,
    tiles: WorklistBuffer<Tile>,
    expected: OnceCell<Vec<u32>>,
}

impl Mandelbrot {
    /// Makes room for a picture of the scene.
    pub fn new(module: &Module, scene: Scene) -> Result<Self> {
        let (device, size) = (module.device(), scene.size);
        // Each tile launches one grid, and a level has about a sixteenth of the next one's tiles.
        let launches = u64::from(most_tiles(size)) * 9 / 8;
        Ok(Self {
            module: module.with_limits(dynamic_limits())?,
            naive: module.with_limits(naive_limits::<(Picture, Tile, u32)>(launches))?,
            scene,
            dwells: device.zeros(size as usize * size as usize)?,
            tiles: device.worklist(most_tiles(size) as usize)?,
            expected: OnceCell::new(),
        })
    }
}

/// Under one pixel in a million. Misses lie along the set's edge, which grows more slowly than the
/// area, so a picture under 8000 pixels across gets one for every 128 rows, and 16 unless it is tiny.
fn allowed_differences(size: usize) -> usize {
    let pixels = size * size;
    ((pixels - 1) / 1_000_000).max(size / 128).max(16.min(pixels / 256))
}

/// Black inside the set. Outside, it runs from night blue through white to amber as the dwell grows.
fn colour(dwell: u32, max_dwell: u32) -> [u8; 3] {
    const STOPS: [[f32; 3]; 5] = [
        [4.0, 8.0, 40.0],
        [18.0, 52.0, 130.0],
        [70.0, 160.0, 220.0],
        [250.0, 250.0, 235.0],
        [255.0, 160.0, 20.0],
    ];
    if dwell >= max_dwell {
        return [0; 3];
    }
    let position = (dwell as f32).ln_1p() / (max_dwell as f32).ln_1p() * (STOPS.len() - 1) as f32;
    let below = (position as usize).min(STOPS.len() - 2);
    let (from, to, share) = (STOPS[below], STOPS[below + 1], position - below as f32);
    [0, 1, 2].map(|channel| (from[channel] + share * (to[channel] - from[channel])) as u8)
}

impl Workload for Mandelbrot {
    const STRATEGIES: &[Strategy] = Strategy::WITHOUT_WARP;

    /// The dwell of each pixel, row by row from the bottom.
    type Output = Vec<u32>;

    fn device(&self) -> &Device {
        self.module.device()
    }

    fn input_bytes(&self) -> u64 {
        0
    }

    fn poison(&mut self) -> dynpar::Result<()> {
        self.dwells.fill(UNDRAWN)
    }

    fn launch(&mut self, strategy: Strategy, tally: &mut Tally) -> dynpar::Result<()> {
        let Scene { size, max_dwell, corner, step } = self.scene;
        let picture = Picture { dwells: self.dwells.as_slice_mut(), size, max_dwell, corner, step };
        let (roots, across) = (root_tiles(size), size.div_ceil(BLOCK_SIDE));
        if strategy != Strategy::Flat {
            self.module.launch::<kernels::root_lines>(root_lines_grid(size), (picture,))?;
        }
        tally.add(match strategy {
            Strategy::Flat | Strategy::FlatWarp => {
                let grid = Grid::new((across, across), (BLOCK_SIDE, BLOCK_SIDE));
                self.module.launch::<kernels::flat>(grid, (picture,))?
            }
            Strategy::Naive => {
                self.naive.launch::<kernels::naive>(Grid::new(roots, TILE_THREADS), (picture,))?
            }
            Strategy::Dynamic => {
                self.module.launch::<kernels::dynamic>(Grid::for_len(roots), (picture, &mut self.tiles))?
            }
        })
    }

    fn output(&self) -> dynpar::Result<Vec<u32>> {
        self.dwells.to_vec()
    }

    fn results(&self, _: &Vec<u32>) -> Results {
        Results::new()
    }

    /// Filling a tile from its border is not exact, so a few pixels may differ.
    fn check(&self, dwells: &Vec<u32>) -> Result<Results, String> {
        let (size, max_dwell) = (self.scene.size as usize, self.scene.max_dwell);
        if let Some(at) = dwells.par_iter().position_first(|&dwell| dwell > max_dwell) {
            return Err(format!("pixel ({}, {}) was not drawn", at % size, at / size));
        }
        let expected = self.expected.get_or_init(|| reference::dwells(self.scene));
        let differing = dwells.par_iter().zip(expected).filter(|(found, expected)| found != expected).count();
        let pixels = expected.len();
        let allowed = allowed_differences(size);
        if differing > allowed {
            return Err(format!(
                "{differing} of {pixels} pixels differ from the picture drawn pixel by pixel, and {allowed} may; \
                 tiles miss detail that is thinner than a pixel, so use `--strategy flat` or `--no-check` for this view"
            ));
        }
        Ok(vec![("differing_pixels", differing.into())])
    }

    fn write(&self, dwells: &Vec<u32>, out: &mut dyn Write) -> io::Result<()> {
        let Scene { size, max_dwell, .. } = self.scene;
        let palette: Vec<_> = (0..=max_dwell).map(|dwell| colour(dwell, max_dwell)).collect();
        write_png(out, (size, size), |y, row| {
            for (pixel, &dwell) in row.iter_mut().zip(&dwells[(size - 1 - y) as usize * size as usize..]) {
                *pixel = palette[dwell.min(max_dwell) as usize];
            }
        })
    }
}
