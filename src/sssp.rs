//! Shortest paths from one source.

use std::cell::{Cell, OnceCell};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{self, Write};

use dynpar::{Buffer, Device, Grid, Module, WorklistBuffer};
use dynpar_kernels::sssp::{self as kernels, Buckets};
use rayon::prelude::*;

use crate::harness::{Result, Results, Strategy, Tally, Workload, expect_equal};
use crate::input::{EXACT_IN_F32, Graph};
use crate::search::Searcher;

/// A weighted graph and its distances on a device.
#[derive(Debug)]
pub struct Sssp {
    searcher: Searcher,
    weights: Buffer<f32>,
    distances: Buffer<f32>,
    joined: Buffer<u32>,
    buckets: Buckets,
    far: WorklistBuffer<u32>,
    expected: OnceCell<Result<Vec<f32>, String>>,
    has_warned: Cell<bool>,
}

impl Sssp {
    /// Uploads the graph, whose edges weigh 1 if it has no weights. With no `source`, nothing is reached.
    pub fn new(module: &Module, mut graph: Graph, source: Option<u32>) -> Result<Self> {
        let (device, vertices) = (module.device(), graph.vertex_count() as usize);
        Ok(Self {
            weights: device.upload(graph.weights.get_or_insert_with(|| vec![1.0; graph.targets.len()]))?,
            distances: device.zeros(vertices)?,
            joined: device.zeros(vertices)?,
            buckets: choose_buckets(&graph),
            far: device.worklist(vertices)?,
            searcher: Searcher::new::<kernels::Sssp>(module, graph, source)?,
            expected: OnceCell::new(),
            has_warned: Cell::new(false),
        })
    }
}

/// Narrow buckets waste little work, and wide ones take few levels.
///
/// A bucket repeats work once a vertex has several edges that are lighter than its width. So a width is a multiple of
/// the mean weight over a degree: at first that of the vertex which a random edge leaves, and in the end the mean one.
fn choose_buckets(graph: &Graph) -> Buckets {
    const FIRST_WIDTH: f64 = 64.0;
    const WIDEST: f64 = 256.0;
    let edges = graph.targets.len().max(1) as f64;
    let weights = graph.weights.as_deref().unwrap_or_default();
    let mean_weight = weights.par_iter().map(|&weight| f64::from(weight)).sum::<f64>() / edges;
    let squares: f64 = graph.offsets.par_windows(2).map(|ends| f64::from(ends[1] - ends[0]).powi(2)).sum();
    let width =
        |factor: f64, degree: f64| ((factor * mean_weight / degree.max(1.0)) as f32).clamp(1e-30, 1e30);
    Buckets {
        offset: 4.0 * width(FIRST_WIDTH, squares / edges),
        density: width(WIDEST, edges / f64::from(graph.vertex_count().max(1))).recip(),
    }
}

/// Dijkstra's algorithm. Rounding keeps the order of sums, so in f32 too every right method gives
/// the very same distances.
fn sequential_distances(graph: &Graph, source: Option<u32>) -> Result<Vec<f32>, String> {
    let weights = graph.weights.as_deref().unwrap_or_default();
    let mut distances = vec![f32::INFINITY; graph.vertex_count() as usize];
    let (mut nearest, mut overflows) = (BinaryHeap::new(), Vec::new());
    if let Some(source) = source {
        distances[source as usize] = 0.0;
        // Numbers that are not negative are in the order of their bits.
        nearest.push(Reverse((0f32.to_bits(), source)));
    }
    while let Some(Reverse((bits, vertex))) = nearest.pop() {
        let distance = f32::from_bits(bits);
        if distance > distances[vertex as usize] {
            continue;
        }
        for edge in graph.edges_of(vertex) {
            let (target, offered) = (graph.targets[edge], distance + weights[edge]);
            if offered < distances[target as usize] {
                distances[target as usize] = offered;
                nearest.push(Reverse((offered.to_bits(), target)));
            } else if offered.is_infinite() {
                overflows.push(target);
            }
        }
    }
    match overflows.into_iter().find(|&vertex| distances[vertex as usize].is_infinite()) {
        Some(vertex) => {
            Err(format!("the distance of vertex {} overflows f32; scale the weights down", graph.id(vertex)))
        }
        None => Ok(distances),
    }
}

impl Workload for Sssp {
    const STRATEGIES: &[Strategy] = Strategy::ALL;

    /// The distance of each vertex, which is infinite where no path leads.
    type Output = Vec<f32>;

    fn device(&self) -> &Device {
        self.searcher.device()
    }

    fn input_bytes(&self) -> u64 {
        self.searcher.input_bytes() + 4 * self.weights.len() as u64
    }

    fn poison(&mut self) -> dynpar::Result<()> {
        self.distances.fill(f32::NAN)
    }

    fn launch(&mut self, strategy: Strategy, tally: &mut Tally) -> dynpar::Result<()> {
        self.distances.fill(f32::INFINITY)?;
        self.joined.fill(0)?;
        let search = kernels::Sssp {
            graph: self.searcher.view(),
            weights: self.weights.as_slice(),
            distances: self.distances.as_slice_mut(),
            joined: self.joined.as_slice_mut(),
        };
        match self.searcher.source {
            Some(source) if strategy == Strategy::Dynamic => {
                let args = (search, self.buckets, &mut self.searcher.worklist, &mut self.far, source);
                tally.add(self.searcher.module.launch::<kernels::near_far>(Grid::new(1, 1), args)?)
            }
            _ => self.searcher.launch(strategy, search, tally),
        }
    }

    fn output(&self) -> dynpar::Result<Vec<f32>> {
        self.distances.to_vec()
    }

    fn results(&self, distances: &Vec<f32>) -> Results {
        let reached = || distances.iter().copied().filter(|distance| distance.is_finite());
        let farthest = reached().fold(0.0, f32::max);
        if farthest >= EXACT_IN_F32 && !self.has_warned.replace(true) {
            eprintln!(
                "warning: distances from {EXACT_IN_F32} on may be rounded, since 32-bit floats skip whole numbers there"
            );
        }
        vec![
            ("source", self.searcher.source_id()),
            ("reached", reached().count().into()),
            ("max_distance", farthest.into()),
        ]
    }

    fn check(&self, distances: &Vec<f32>) -> Result<Results, String> {
        let Searcher { graph, source, .. } = &self.searcher;
        let expected = self.expected.get_or_init(|| sequential_distances(graph, *source)).as_ref()?;
        expect_equal(distances, expected, |vertex| {
            format!("the distance of vertex {}", graph.id(vertex as u32))
        })?;
        Ok(Results::new())
    }

    fn write(&self, distances: &Vec<f32>, out: &mut dyn Write) -> io::Result<()> {
        self.searcher.write(
            out,
            "distance",
            distances.iter().map(|distance| distance.is_finite().then_some(distance)),
        )
    }
}
