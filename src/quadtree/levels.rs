//! The host's loop over depths, for the `flat` strategy.

use dynpar::{Buffer, Device, Grid, Module};
use dynpar_kernels::quadtree::{
    LEAF_POINTS, Point, Round, Tree, count_words, flat_count, flat_move, lone_leaf,
};
use dynpar_kernels::tiles::THREADS;

/// The memory that only `flat` needs.
#[derive(Debug)]
pub struct Levels {
    /// It takes turns with the tree's spare copy, since the result holds the finished leaves.
    points: Buffer<Point>,
    owners: [Buffer<u32>; 2],
    ranks: Buffer<u32>,
    counts: Buffer<u32>,
    goes_on: Buffer<u32>,
}

impl Levels {
    pub fn new(device: &Device, points: u32) -> dynpar::Result<Self> {
        let len = points as usize;
        Ok(Self {
            points: device.zeros(len)?,
            owners: [device.zeros(len)?, device.zeros(len)?],
            ranks: device.zeros(len)?,
            counts: device.zeros(count_words(points) as usize)?,
            goes_on: device.zeros(1)?,
        })
    }

    pub fn run(&mut self, module: &Module, tree: Tree) -> dynpar::Result<()> {
        let mut points = tree.points.input;
        if points.len() <= LEAF_POINTS {
            return module.launch::<lone_leaf>(Grid::new(1, THREADS), (tree,)).map(drop);
        }
        let grid = Grid::new(points.len().div_ceil(THREADS), THREADS);
        self.owners[0].fill(0)?;
        self.goes_on.fill(0)?;
        for depth in 0.. {
            self.counts.fill(0)?;
            let round = Round {
                points,
                owners: self.owners[0].as_slice(),
                next_points: if depth % 2 == 0 { tree.points.spare } else { self.points.as_slice_mut() },
                next_owners: self.owners[1].as_slice_mut(),
                ranks: self.ranks.as_slice_mut(),
                counts: self.counts.as_slice_mut(),
                goes_on: self.goes_on.as_slice_mut(),
                depth,
            };
            _ = module.launch::<flat_count>(grid, (tree, round))?;
            _ = module.launch::<flat_move>(grid, (tree, round))?;
            if self.goes_on.read(0)? == depth {
                break;
            }
            points = round.next_points;
            self.owners.swap(0, 1);
        }
        Ok(())
    }
}
