//! Breadth-first search: the fewest edges from a source to each vertex.

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::io::{self, Write};

use dynpar::{Buffer, Device, Grid, Module};
use dynpar_kernels::bfs as kernels;
pub use dynpar_kernels::bfs::UNREACHED;
use rayon::prelude::*;

use crate::harness::{Result, Results, Strategy, Tally, Workload, expect_equal};
use crate::input::Graph;
use crate::search::Searcher;

/// Pulling gains by the edges that it skips, so it needs a mean degree of at least this.
const PULLING_DEGREE: usize = 6;

/// A graph and its levels on a device.
#[derive(Debug)]
pub struct Bfs {
    searcher: Searcher,
    levels: Buffer<u32>,
    may_pull: bool,
    expected: OnceCell<Vec<u32>>,
}

impl Bfs {
    /// Uploads the graph. With no `source`, nothing is reached.
    pub fn new(module: &Module, graph: Graph, source: Option<u32>) -> Result<Self> {
        Ok(Self {
            levels: module.device().zeros(graph.vertex_count() as usize)?,
            may_pull: graph.targets.len() / PULLING_DEGREE >= graph.vertex_count() as usize
                && is_symmetric(&graph),
            searcher: Searcher::new::<kernels::Bfs>(module, graph, source)?,
            expected: OnceCell::new(),
        })
    }
}

/// Whether each edge has its reverse, so that a vertex's edges also say which lead to it.
fn is_symmetric(graph: &Graph) -> bool {
    let leads_to =
        |from, to| from < graph.vertex_count() && graph.neighbours(from).binary_search(&to).is_ok();
    (0..graph.vertex_count())
        .into_par_iter()
        .all(|from| graph.neighbours(from).iter().all(|&to| leads_to(to, from)))
}

fn sequential_levels(graph: &Graph, source: Option<u32>) -> Vec<u32> {
    let mut levels = vec![UNREACHED; graph.vertex_count() as usize];
    let mut queue = VecDeque::from_iter(source);
    queue.iter().for_each(|&source| levels[source as usize] = 0);
    while let Some(vertex) = queue.pop_front() {
        let level = levels[vertex as usize] + 1;
        for &neighbour in graph.neighbours(vertex) {
            if levels[neighbour as usize] == UNREACHED {
                levels[neighbour as usize] = level;
                queue.push_back(neighbour);
            }
        }
    }
    levels
}

impl Workload for Bfs {
    const STRATEGIES: &[Strategy] = Strategy::ALL;

    /// The level of each vertex, or [`UNREACHED`].
    type Output = Vec<u32>;

    fn device(&self) -> &Device {
        self.searcher.device()
    }

    fn input_bytes(&self) -> u64 {
        self.searcher.input_bytes()
    }

    fn poison(&mut self) -> dynpar::Result<()> {
        self.levels.fill(UNREACHED - 1)
    }

    fn launch(&mut self, strategy: Strategy, tally: &mut Tally) -> dynpar::Result<()> {
        self.levels.fill(UNREACHED)?;
        let search = kernels::Bfs { graph: self.searcher.view(), levels: self.levels.as_slice_mut() };
        match self.searcher.source {
            Some(source) if strategy == Strategy::Dynamic && self.may_pull => {
                let args = (search, &mut self.searcher.worklist, source);
                tally.add(self.searcher.module.launch::<kernels::both_ways>(Grid::new(1, 1), args)?)
            }
            _ => self.searcher.launch(strategy, search, tally),
        }
    }

    fn output(&self) -> dynpar::Result<Vec<u32>> {
        self.levels.to_vec()
    }

    fn results(&self, levels: &Vec<u32>) -> Results {
        let reached = || levels.iter().copied().filter(|&level| level != UNREACHED);
        vec![
            ("source", self.searcher.source_id()),
            ("reached", reached().count().into()),
            ("depth", reached().max().unwrap_or(0).into()),
        ]
    }

    fn check(&self, levels: &Vec<u32>) -> Result<Results, String> {
        let Searcher { graph, source, .. } = &self.searcher;
        let expected = self.expected.get_or_init(|| sequential_levels(graph, *source));
        expect_equal(levels, expected, |vertex| format!("the level of vertex {}", graph.id(vertex as u32)))?;
        Ok(Results::new())
    }

    fn write(&self, levels: &Vec<u32>, out: &mut dyn Write) -> io::Result<()> {
        self.searcher.write(out, "level", levels.iter().map(|&level| (level != UNREACHED).then_some(level)))
    }
}
