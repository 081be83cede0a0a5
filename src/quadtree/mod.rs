//! Builds a quadtree over points in the plane.

mod levels;
mod reference;

use std::cell::OnceCell;
use std::io::{self, Write};

use dynpar::{Buffer, Device, Grid, Module, WorklistBuffer};
pub use dynpar_kernels::quadtree::Node;
use dynpar_kernels::quadtree::{
    self as kernels, Bins, LEAF_POINTS, MAX_DEPTH, Point, Square, Task, Tree, bin_words, most_tasks,
    root_tiles,
};
use dynpar_kernels::tiles::{Copies, THREADS};

use self::levels::Levels;
use crate::canvas::{Canvas, Colour};
use crate::harness::{Results, Strategy, Tally, Workload, dynamic_limits, naive_limits};

const CELLS: f32 = (1 << MAX_DEPTH) as f32;
const POINT_COLOUR: Colour = [20, 60, 150];
const BORDER_COLOUR: Colour = [225, 110, 30];

/// A finished tree.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Leaves {
    /// The points, leaf by leaf in Z order.
    pub points: Vec<[f32; 2]>,
    /// The leaves that hold any, in the same order.
    pub leaves: Vec<Node>,
}

/// Points on a device.
#[derive(Debug)]
pub struct Quadtree {
    module: Module,
    naive: Module,
    points: Vec<[f32; 2]>,
    square: Square,
    input: Buffer<Point>,
    result: Buffer<Point>,
    spare: Buffer<Point>,
    leaves: Buffer<Node>,
    leaf_count: Buffer<u32>,
    bins: Buffer<u64>,
    tasks: WorklistBuffer<Task>,
    levels: Levels,
    expected: OnceCell<Leaves>,
}

impl Quadtree {
    /// Uploads the points, which must be finite. The root is the least square around them that has
    /// its corner at their least x and y.
    pub fn new(module: &Module, points: Vec<[f32; 2]>) -> dynpar::Result<Self> {
        let device = module.device();
        let input = device.upload(&points.iter().copied().map(Point).collect::<Vec<_>>())?;
        let len = points.len() as u32;
        // The nodes that wait do not overlap, but those being issued hold their room meanwhile.
        let launches = 2 * u64::from(len / LEAF_POINTS);
        Ok(Self {
            module: module.with_limits(dynamic_limits())?,
            naive: module.with_limits(naive_limits::<(Tree, Node, [u32; 4], u32)>(launches))?,
            square: square_around(&points),
            input,
            result: device.zeros(points.len())?,
            spare: device.zeros(points.len())?,
            leaves: device.zeros(points.len())?,
            leaf_count: device.zeros(1)?,
            bins: device.zeros(bin_words(len) as usize)?,
            tasks: device.worklist(most_tasks(len) as usize)?,
            levels: Levels::new(device, len)?,
            expected: OnceCell::new(),
            points,
        })
    }
}

fn square_around(points: &[[f32; 2]]) -> Square {
    let halves = |axis: usize| points.iter().map(move |point| point[axis] * 0.5);
    let half_corner = [0, 1].map(|axis| halves(axis).fold(f32::MAX, f32::min));
    let reach = |axis: usize| halves(axis).fold(0.0_f32, |reach, half| reach.max(half - half_corner[axis]));
    Square { half_corner, scale: (CELLS / reach(0).max(reach(1))).min(f32::MAX) }
}

impl Workload for Quadtree {
    const STRATEGIES: &[Strategy] = Strategy::WITHOUT_WARP;

    type Output = Leaves;

    fn device(&self) -> &Device {
        self.module.device()
    }

    fn input_bytes(&self) -> u64 {
        size_of_val(&self.points[..]) as u64
    }

    fn poison(&mut self) -> dynpar::Result<()> {
        self.result.fill(Point([f32::NAN; 2]))?;
        self.spare.fill(Point([f32::NAN; 2]))?;
        self.leaves.fill(Node { start: 0, len: 0, depth: 0 })
    }

    fn launch(&mut self, strategy: Strategy, tally: &mut Tally) -> dynpar::Result<()> {
        let len = self.points.len() as u32;
        if len == 0 {
            return Ok(());
        }
        self.leaf_count.fill(0)?;
        let tree = Tree {
            points: Copies {
                input: self.input.as_slice_mut(),
                result: self.result.as_slice_mut(),
                spare: self.spare.as_slice_mut(),
            },
            leaves: self.leaves.as_slice_mut(),
            leaf_count: self.leaf_count.as_slice_mut(),
            square: self.square,
        };
        match strategy {
            Strategy::Flat | Strategy::FlatWarp => self.levels.run(&self.module, tree),
            Strategy::Naive => {
                tally.add(self.naive.launch::<kernels::naive>(Grid::new(1, THREADS), (tree,))?)
            }
            Strategy::Dynamic => {
                let args = (tree, Bins { words: self.bins.as_slice_mut() }, &mut self.tasks);
                tally.add(self.module.launch::<kernels::dynamic>(Grid::for_len(root_tiles(len)), args)?)
            }
        }
    }

    fn output(&self) -> dynpar::Result<Leaves> {
        let mut leaves = self.leaves.to_vec()?;
        leaves.truncate(self.leaf_count.read(0)? as usize);
        leaves.shrink_to_fit();
        leaves.sort_unstable();
        Ok(Leaves { points: self.result.to_vec()?.into_iter().map(|point| point.0).collect(), leaves })
    }

    fn results(&self, tree: &Leaves) -> Results {
        let depth = tree.leaves.iter().map(|leaf| leaf.depth).max().unwrap_or(0);
        vec![
            ("points", tree.points.len().into()),
            ("leaves", tree.leaves.len().into()),
            ("depth", depth.into()),
        ]
    }

    fn check(&self, tree: &Leaves) -> Result<Results, String> {
        let expected = self.expected.get_or_init(|| reference::build(&self.points, self.square));
        reference::compare(tree, expected).map(|()| Results::new())
    }

    /// A PNG of the points, and of the borders of the leaves that are large enough to see.
    fn write(&self, tree: &Leaves, out: &mut dyn Write) -> io::Result<()> {
        let mut canvas = Canvas::new();
        for &point in &tree.points {
            canvas.dot(self.square.cell(Point(point)).map(|cell| cell as f32 / CELLS), POINT_COLOUR);
        }
        for leaf in tree.leaves.iter().filter(|leaf| leaf.depth <= 9) {
            let Some(&point) = tree.points.get(leaf.start as usize) else { continue };
            let side = 1.0 / (1 << leaf.depth) as f32;
            let [x, y] =
                self.square.cell(Point(point)).map(|cell| (cell >> (MAX_DEPTH - leaf.depth)) as f32 * side);
            let corners = [[x, y], [x + side, y], [x + side, y + side], [x, y + side], [x, y]];
            corners.windows(2).for_each(|ends| canvas.line(ends[0], ends[1], BORDER_COLOUR));
        }
        canvas.write(out)
    }
}
