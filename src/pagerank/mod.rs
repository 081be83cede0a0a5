//! PageRank of a directed graph. Repeated edges count, and the rank of a vertex with no way out goes to all.

mod reference;
mod settings;

use std::cell::RefCell;
use std::io::{self, Write};

use dynpar::{Buffer, Device, Grid, Module};
use dynpar_kernels::pagerank::{self as kernels, Progress, Ranking};

use self::reference::Reference;
use self::settings::MAX_ROUNDS;
pub use self::settings::Settings;
use crate::harness::{Error, Result, Results, Strategy, Tally, Workload, dynamic_limits, warp_for_each};
use crate::input::Graph;
use crate::vertex_csv;

/// The threads of a flat update, at most. That fills a GPU, and more would only queue to add to the totals.
const UPDATE_THREADS: u32 = 1 << 18;

/// A graph as the kernels pull along it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Transposed {
    /// Where the edges into each vertex start, and where the last one's end.
    pub offsets: Vec<u32>,
    /// The vertex that each edge comes from. Those of one vertex ascend.
    pub sources: Vec<u32>,
    /// One over each vertex's number of out-edges, or 0 if it has none.
    pub fractions: Vec<f32>,
}

impl Transposed {
    /// Keeps self-loops and repeated edges.
    pub fn new(graph: &Graph) -> Self {
        let vertices = 0..graph.vertex_count();
        let mut offsets = vec![0; graph.offsets.len()];
        graph.targets.iter().for_each(|&target| offsets[target as usize + 1] += 1);
        (1..offsets.len()).for_each(|vertex| offsets[vertex] += offsets[vertex - 1]);
        let (mut places, mut sources) = (offsets.clone(), vec![0; graph.targets.len()]);
        for source in vertices.clone() {
            for &target in graph.neighbours(source) {
                sources[places[target as usize] as usize] = source;
                places[target as usize] += 1;
            }
        }
        let fraction = |vertex| match graph.edges_of(vertex).len() {
            0 => 0.0,
            degree => 1.0 / degree as f32,
        };
        Self { offsets, sources, fractions: vertices.map(fraction).collect() }
    }
}

/// What a run ends with.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Ranks {
    /// The rank of each vertex.
    pub ranks: Vec<f32>,
    /// The rounds that it took.
    pub rounds: u32,
    /// How far the last of them moved the ranks, summed over all vertices.
    pub change: f32,
}

/// A graph and its ranks on a device.
#[derive(Debug)]
pub struct Pagerank {
    module: Module,
    graph: Graph,
    settings: Settings,
    offsets: Buffer<u32>,
    sources: Buffer<u32>,
    fractions: Buffer<f32>,
    ranks: Buffer<f32>,
    shares: Buffer<f32>,
    sums: Buffer<f32>,
    totals: Buffer<f64>,
    ending: Buffer<Progress>,
    /// In place of `ending`, if the last run was a host loop.
    flat_ending: Option<Progress>,
    expected: RefCell<Option<Reference>>,
}

impl Pagerank {
    /// Transposes the graph and uploads it.
    pub fn new(module: &Module, graph: Graph, settings: Settings) -> dynpar::Result<Self> {
        let (device, Transposed { offsets, sources, fractions }) = (module.device(), Transposed::new(&graph));
        Ok(Self {
            module: module.with_limits(dynamic_limits())?,
            graph,
            settings,
            offsets: device.upload(&offsets)?,
            sources: device.upload(&sources)?,
            fractions: device.upload(&fractions)?,
            ranks: device.zeros(fractions.len())?,
            shares: device.zeros(fractions.len())?,
            sums: device.zeros(fractions.len())?,
            totals: device.zeros(kernels::TOTALS as usize)?,
            ending: device.zeros(1)?,
            flat_ending: None,
            expected: RefCell::new(None),
        })
    }

    /// Two kernels and a read-back for each round.
    fn loop_on_host(
        &mut self,
        strategy: Strategy,
        graph: kernels::InEdges,
        ranking: Ranking,
    ) -> dynpar::Result<Progress> {
        self.totals.fill(0.0)?;
        let (module, vertices, goal) = (&self.module, ranking.ranks.len(), self.settings.goal());
        let (totals, update_grid) = (self.totals.as_slice_mut(), Grid::for_len(vertices.min(UPDATE_THREADS)));
        module.launch::<kernels::flat_start>(update_grid, (ranking, totals))?;
        let mut progress = Progress { rounds: 0, change: f32::INFINITY };
        while !goal.ends(progress) {
            let (round, args) = (progress.rounds + 1, (graph, self.shares.as_slice(), ranking.sums));
            match strategy {
                Strategy::FlatWarp => module.launch::<kernels::flat_warp>(warp_for_each(vertices), args)?,
                _ => module.launch::<kernels::flat>(Grid::for_len(vertices), args)?,
            };
            module.launch::<kernels::flat_update>(update_grid, (ranking, totals, round))?;
            let change = self.totals.read(kernels::change_at(round) as usize)? as f32;
            progress = Progress { rounds: round, change };
        }
        Ok(progress)
    }
}

impl Workload for Pagerank {
    const STRATEGIES: &[Strategy] = &[Strategy::Flat, Strategy::FlatWarp, Strategy::Dynamic];

    type Output = Ranks;

    fn device(&self) -> &Device {
        self.module.device()
    }

    fn input_bytes(&self) -> u64 {
        4 * (self.offsets.len() + self.sources.len() + self.fractions.len()) as u64
    }

    fn poison(&mut self) -> dynpar::Result<()> {
        self.flat_ending = None;
        self.ending.fill(Progress { rounds: 0, change: 0.0 })?;
        [&mut self.ranks, &mut self.shares, &mut self.sums].into_iter().try_for_each(|all| all.fill(f32::NAN))
    }

    fn launch(&mut self, strategy: Strategy, tally: &mut Tally) -> dynpar::Result<()> {
        let graph = kernels::InEdges { offsets: self.offsets.as_slice(), sources: self.sources.as_slice() };
        let ranking = Ranking {
            fractions: self.fractions.as_slice(),
            ranks: self.ranks.as_slice_mut(),
            shares: self.shares.as_slice_mut(),
            sums: self.sums.as_slice_mut(),
            damping: self.settings.damping(),
        };
        if strategy == Strategy::Dynamic {
            self.flat_ending = None;
            let args = (graph, ranking, self.settings.goal(), &mut self.ending);
            return tally.add(self.module.launch::<kernels::dynamic>(Grid::new(1, 1), args)?);
        }
        self.flat_ending = Some(self.loop_on_host(strategy, graph, ranking)?);
        Ok(())
    }

    fn output(&self) -> dynpar::Result<Ranks> {
        let Progress { rounds, change } = self.flat_ending.map_or_else(|| self.ending.read(0), Ok)?;
        Ok(Ranks { ranks: self.ranks.to_vec()?, rounds, change })
    }

    fn require_complete(&self, &Ranks { rounds, change, .. }: &Ranks) -> Result<()> {
        if change < self.settings.tolerance() {
            return Ok(());
        }
        let remedy = if rounds < MAX_ROUNDS {
            "by now that is only the rounding of f32, so raise the tolerance"
        } else {
            "no run has more rounds, so lower the damping or raise the tolerance"
        };
        Err(Error::Unsupported(format!(
            "the ranks still change by {change:.1e} after {rounds} rounds; {remedy}"
        )))
    }

    fn results(&self, output: &Ranks) -> Results {
        // The first of equals.
        let top = (0..).zip(&output.ranks).min_by(|a, b| b.1.total_cmp(a.1));
        vec![
            ("rounds", output.rounds.into()),
            ("top", top.map(|(vertex, _)| self.graph.id(vertex).to_string()).into()),
            ("top_rank", top.map(|(_, &rank)| rank).into()),
        ]
    }

    fn check(&self, output: &Ranks) -> Result<Results, String> {
        let (graph, rounds) = (&self.graph, output.rounds);
        if rounds > self.settings.goal().max_rounds {
            return Err(format!("it took {rounds} rounds, which is more than it was allowed"));
        }
        let mut expected = self.expected.borrow_mut();
        expected.take_if(|expected| expected.rounds() != rounds);
        let expected = expected.get_or_insert_with(|| Reference::new(graph, self.settings, rounds));
        expected.check(graph, self.settings, output).map(|()| Results::new())
    }

    fn write(&self, output: &Ranks, out: &mut dyn Write) -> io::Result<()> {
        vertex_csv::write(out, &self.graph, "rank", output.ranks.iter().map(Some))
    }
}
