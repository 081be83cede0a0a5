//! For each workload: makes the input, measures both sides on it, and works out what its floors rest on.
//!
//! A peer's input ends with a result that has passed the demo's independent check.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use bytemuck::{bytes_of, cast_slice};
use dynpar::{Module, Worklist};
use dynpar_demos::bfs::{Bfs, UNREACHED};
use dynpar_demos::fanout::Fanout;
use dynpar_demos::fib::Fib;
use dynpar_demos::input::{Graph, GraphOptions, GraphSpec, KeySpec, Keys, PointSpec};
use dynpar_demos::mandelbrot::{Mandelbrot, Scene, View};
use dynpar_demos::pagerank::{Pagerank, Settings, Transposed};
use dynpar_demos::quadtree::Quadtree;
use dynpar_demos::queens::{self, Queens};
use dynpar_demos::quicksort::Quicksort;
use dynpar_demos::spmv::Spmv;
use dynpar_demos::sssp::Sssp;
use dynpar_demos::triangles::{Oriented, Triangles};
use dynpar_demos::uts::Uts;
use rayon::prelude::*;

use crate::on_cores;
use crate::peers::Peers;
use crate::plan::{Entry, Source, UNDIRECTED};
use crate::results::{Case, Workload};
use crate::step_costs::{EmptyRounds, STEP_LEN, Scan};
use crate::strategies::measure;

const SEED: u64 = 1;

/// Three multiply-adds, a product, a sum and a difference.
const OPERATIONS_PER_DWELL: u64 = 6;

pub struct Runner {
    module: Module,
    peers: Option<Peers>,
    /// The searches and PageRank share their graphs.
    graphs: HashMap<String, Graph>,
}

impl Runner {
    pub fn new(module: Module, peers: Option<Peers>) -> Self {
        Self { module, peers, graphs: HashMap::new() }
    }

    /// An error means that the input could not be made or uploaded.
    pub fn run(&mut self, entry: &Entry, case: &mut Case) -> Result<()> {
        match (entry.source, entry.workload) {
            (Source::Picture { size, max_dwell }, _) => self.mandelbrot(size, max_dwell, entry, case),
            (Source::Tree(tree), _) => {
                let counts = measure(Uts::new(&self.module, tree)?, entry, case);
                counts.map_or(Ok(()), |counts| on_cores::measure(case, counts, || on_cores::uts(tree)))
            }
            (Source::Launches(shape, count), _) => {
                case.launches = Some(count);
                measure(Fanout::new(&self.module, shape, count, None)?, entry, case);
                self.run_peers(entry, case, &[bytes_of(&count)]);
                Ok(())
            }
            (Source::Values(len), _) => self.scan(len, entry, case),
            (_, Workload::Rounds) => {
                let rounds = entry.input.parse()?;
                case.rounds = Some(rounds);
                measure(EmptyRounds::new(&self.module, rounds)?, entry, case);
                self.run_peers(entry, case, &[bytes_of(&STEP_LEN), bytes_of(&rounds)]);
                Ok(())
            }
            (_, Workload::Spmv | Workload::Sweep) => self.spmv(entry, case),
            (_, Workload::Bfs | Workload::BfsSweep | Workload::Sssp) => self.search(entry, case),
            (_, Workload::Triangles | Workload::TrianglesSweep) => self.triangles(entry, case),
            (_, Workload::Pagerank) => self.pagerank(entry, case),
            (_, Workload::Quicksort) => self.quicksort(entry, case),
            (_, Workload::Quadtree) => self.quadtree(entry, case),
            (_, Workload::Fib) => self.fib(entry.input.parse()?, entry, case),
            (_, Workload::Queens) => {
                let size = entry.input.parse()?;
                let solutions = measure(Queens::new(&self.module, size)?, entry, case);
                solutions
                    .map_or(Ok(()), |count| on_cores::measure(case, count, || queens::count_on_host(size)))
            }
            (_, Workload::Mandelbrot | Workload::Uts | Workload::Scan | Workload::Launch) => {
                bail!("this workload has no generator")
            }
        }
    }

    fn run_peers(&self, entry: &Entry, case: &mut Case, arrays: &[&[u8]]) {
        for measurement in self.peers.iter().flat_map(|peers| peers.run(entry, arrays)) {
            case.record(&measurement.variant, measurement.outcome);
        }
    }

    fn spmv(&self, entry: &Entry, case: &mut Case) -> Result<()> {
        let a = entry.input.parse::<GraphSpec>()?.matrix(SEED)?;
        let Some(y) = measure(Spmv::new(&self.module, a.clone())?, entry, case) else { return Ok(()) };
        case.least_bytes = case.input_bytes + 4 * y.len() as u64;
        case.flat_operations = a.values.len() as u64;
        case.longest_row = longest_row(&a.offsets);
        let arrays = [cast_slice(&a.offsets), cast_slice(&a.indices), cast_slice(&a.values), cast_slice(&y)];
        self.run_peers(entry, case, &arrays);
        Ok(())
    }

    fn generate_once(&mut self, input: &str) -> Result<()> {
        if !self.graphs.contains_key(input) {
            let spec = input.strip_suffix(UNDIRECTED);
            let options = GraphOptions::default().weighted(true).undirected(spec.is_some());
            let graph = spec.unwrap_or(input).parse::<GraphSpec>()?.graph(SEED, options)?;
            self.graphs.insert(input.to_owned(), graph);
        }
        Ok(())
    }

    fn search(&mut self, entry: &Entry, case: &mut Case) -> Result<()> {
        self.generate_once(&entry.input)?;
        let graph = &self.graphs[&entry.input];
        case.longest_row = longest_row(&graph.offsets);
        let source = graph.default_source().context("the graph is empty")?;
        let (vertices, module) = (graph.vertex_count(), &self.module);
        let edges_from = |is_reached: &dyn Fn(usize) -> bool| {
            let reached = (0..vertices).filter(|&vertex| is_reached(vertex as usize));
            reached.map(|vertex| graph.edges_of(vertex).len() as u64).sum::<u64>()
        };
        let [start, offsets, targets] =
            [bytes_of(&source), cast_slice(&graph.offsets), cast_slice(&graph.targets)];

        if entry.workload != Workload::Sssp {
            let levels = measure(Bfs::new(module, graph.clone(), Some(source))?, entry, case);
            let Some(levels) = levels else { return Ok(()) };
            let edges = edges_from(&|vertex| levels[vertex] != UNREACHED);
            case.reached_edges = Some(edges);
            // A search that can pull need not look at every edge.
            case.least_bytes = if entry.input.ends_with(UNDIRECTED) { 0 } else { 4 * edges };
            self.run_peers(entry, case, &[start, offsets, targets, cast_slice(&levels)]);
        } else {
            let distances = measure(Sssp::new(module, graph.clone(), Some(source))?, entry, case);
            let Some(distances) = distances else { return Ok(()) };
            case.least_bytes = 8 * edges_from(&|vertex| distances[vertex].is_finite());
            let weights = cast_slice(graph.weights.as_deref().unwrap_or_default());
            self.run_peers(entry, case, &[start, offsets, targets, weights, cast_slice(&distances)]);
        }
        // An offset and a result for each vertex.
        case.least_bytes += 8 * u64::from(vertices);
        let frontier_bytes = 8 * Worklist::<u32>::storage_words(vertices);
        case.scheduler_bytes = case.scheduler_bytes.map(|queues| queues + frontier_bytes);
        Ok(())
    }

    fn triangles(&self, entry: &Entry, case: &mut Case) -> Result<()> {
        let graph = Oriented::new(&entry.input.parse::<GraphSpec>()?.graph(SEED, GraphOptions::default())?);
        let Some(count) = measure(Triangles::new(&self.module, graph.clone())?, entry, case) else {
            return Ok(());
        };
        (case.least_bytes, case.longest_row) = (case.input_bytes, longest_row(&graph.offsets));
        let [offsets, sources, targets] =
            [&graph.offsets, &graph.sources, &graph.targets].map(|array| cast_slice(array));
        self.run_peers(entry, case, &[offsets, sources, targets, bytes_of(&count)]);
        Ok(())
    }

    fn pagerank(&mut self, entry: &Entry, case: &mut Case) -> Result<()> {
        self.generate_once(&entry.input)?;
        let (graph, settings) = (&self.graphs[&entry.input], Settings::default());
        let Some(ranks) = measure(Pagerank::new(&self.module, graph.clone(), settings)?, entry, case) else {
            return Ok(());
        };
        let Transposed { offsets, sources, fractions, .. } = Transposed::new(graph);
        // Each round reads the graph, and reads and writes the ranks.
        case.least_bytes = u64::from(ranks.rounds) * (case.input_bytes + 8 * fractions.len() as u64);
        (case.rounds, case.longest_row) = (Some(ranks.rounds), longest_row(&offsets));
        let (damping, tolerance) = (settings.damping(), settings.tolerance());
        let graph = [cast_slice(&offsets), cast_slice(&sources), cast_slice(&fractions)];
        let rest =
            [bytes_of(&damping), bytes_of(&tolerance), bytes_of(&ranks.rounds), cast_slice(&ranks.ranks)];
        self.run_peers(entry, case, &[&graph[..], &rest].concat());
        Ok(())
    }

    fn scan(&self, len: u32, entry: &Entry, case: &mut Case) -> Result<()> {
        let values = Scan::values(len);
        let Some(sums) = measure(Scan::new(&self.module, &values)?, entry, case) else { return Ok(()) };
        case.least_bytes = 2 * case.input_bytes;
        self.run_peers(entry, case, &[cast_slice(&values), cast_slice(&sums)]);
        Ok(())
    }

    fn fib(&self, n: u32, entry: &Entry, case: &mut Case) -> Result<()> {
        let Some(value) = measure(Fib::new(&self.module, n)?, entry, case) else { return Ok(()) };
        self.run_peers(entry, case, &[bytes_of(&n), bytes_of(&value)]);
        on_cores::measure(case, value, || on_cores::fib(n))
    }

    fn mandelbrot(&self, size: u32, max_dwell: u32, entry: &Entry, case: &mut Case) -> Result<()> {
        let scene = Scene::new(View::default(), size, max_dwell)?;
        // The first strategy is `flat`, whose picture is exact.
        let Some(dwells) = measure(Mandelbrot::new(&self.module, scene)?, entry, case) else { return Ok(()) };
        let sum: u64 = dwells.par_iter().map(|&dwell| u64::from(dwell)).sum();
        (case.least_bytes, case.flat_operations) = (4 * dwells.len() as u64, OPERATIONS_PER_DWELL * sum);
        self.run_peers(entry, case, &[bytes_of(&size), bytes_of(&max_dwell), bytes_of(&sum)]);
        Ok(())
    }

    fn quicksort(&self, entry: &Entry, case: &mut Case) -> Result<()> {
        let keys = entry.input.parse::<KeySpec>()?.generate(SEED);
        let sorted = measure(Quicksort::new(&self.module, Keys::U32(keys.clone()))?, entry, case);
        let Some(Keys::U32(sorted)) = sorted else { return Ok(()) };
        case.least_bytes = 2 * case.input_bytes;
        self.run_peers(entry, case, &[cast_slice(&keys), cast_slice(&sorted)]);
        Ok(())
    }

    fn quadtree(&self, entry: &Entry, case: &mut Case) -> Result<()> {
        let points = entry.input.parse::<PointSpec>()?.generate(SEED);
        let Some(tree) = measure(Quadtree::new(&self.module, points.clone())?, entry, case) else {
            return Ok(());
        };
        case.least_bytes = 2 * case.input_bytes + size_of_val(&tree.leaves[..]) as u64;
        self.run_peers(
            entry,
            case,
            &[cast_slice(&points), cast_slice(&tree.points), cast_slice(&tree.leaves)],
        );
        Ok(())
    }
}

fn longest_row(offsets: &[u32]) -> Option<u32> {
    offsets.windows(2).map(|row| row[1] - row[0]).max()
}
