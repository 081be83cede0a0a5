//! Shortest paths from one source.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{self, Write};

use dynpar::{Buffer, Device, Module};
use dynpar_kernels::sssp as kernels;

use crate::harness::{Result, Results, Strategy, Tally, Workload, expect_equal};
use crate::input::Graph;
use crate::search::Searcher;

/// A weighted graph and its distances on a device.
#[derive(Debug)]
pub struct Sssp {
    searcher: Searcher,
    weights: Buffer<f32>,
    distances: Buffer<f32>,
    joined: Buffer<u32>,
    expected: OnceCell<Result<Vec<f32>, String>>,
}

impl Sssp {
    /// Uploads the graph, whose edges weigh 1 if it has no weights. With no `source`, nothing is reached.
    pub fn new(module: &Module, mut graph: Graph, source: Option<u32>) -> Result<Self> {
        let (device, vertices) = (module.device(), graph.vertex_count() as usize);
        Ok(Self {
            weights: device.upload(graph.weights.get_or_insert_with(|| vec![1.0; graph.targets.len()]))?,
            distances: device.zeros(vertices)?,
            joined: device.zeros(vertices)?,
            searcher: Searcher::new::<kernels::Sssp>(module, graph, source)?,
            expected: OnceCell::new(),
        })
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
        self.searcher.launch(strategy, search, tally)
    }

    fn output(&self) -> dynpar::Result<Vec<f32>> {
        self.distances.to_vec()
    }

    fn results(&self, distances: &Vec<f32>) -> Results {
        let reached = || distances.iter().copied().filter(|distance| distance.is_finite());
        vec![
            ("source", self.searcher.source_id()),
            ("reached", reached().count().into()),
            ("max_distance", reached().fold(0.0, f32::max).into()),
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
