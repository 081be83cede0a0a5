//! The host's side of a graph search, which [`bfs`](crate::bfs) and [`sssp`](crate::sssp) share.

use std::fmt::Debug;
use std::io::{self, Write};

use dynpar::{Buffer, Device, Grid, HostKernel, Module, SliceMut, Worklist, WorklistBuffer};
use dynpar_kernels::NAIVE_THRESHOLD;
use dynpar_kernels::search::{self as kernels, Round, Search};
use serde_json::Value;

use crate::harness::{Error, Result, Strategy, Tally, dynamic_limits, naive_limits, warp_for_each};
use crate::input::Graph;
use crate::vertex_csv;

/// A graph on a device, with the frontiers of every strategy.
#[derive(Debug)]
pub(crate) struct Searcher {
    pub graph: Graph,
    /// With none, nothing is reached.
    pub source: Option<u32>,
    pub module: Module,
    naive: Module,
    offsets: Buffer<u32>,
    targets: Buffer<u32>,
    frontiers: [Buffer<u32>; 2],
    sizes: Buffer<u32>,
    pub worklist: WorklistBuffer<u32>,
}

impl Searcher {
    /// Makes room for searches of the kind `S`.
    pub fn new<S: Search>(module: &Module, graph: Graph, source: Option<u32>) -> Result<Self> {
        let (device, vertices) = (module.device(), graph.vertex_count());
        if let Some(source) = source.filter(|&source| source >= vertices) {
            return Err(Error::Unsupported(format!("the source {source} is not among {vertices} vertices")));
        }
        // No frontier holds a vertex twice, and every search ends.
        let hubs = graph.offsets.windows(2).filter(|edges| edges[1] - edges[0] > NAIVE_THRESHOLD).count();
        let room = vertices as usize;
        Ok(Self {
            module: module.with_limits(dynamic_limits().max_levels(u32::MAX))?,
            naive: module.with_limits(naive_limits::<(S, Round, u32)>(hubs as u64))?,
            offsets: device.upload(&graph.offsets)?,
            targets: device.upload(&graph.targets)?,
            frontiers: [device.zeros(room)?, device.zeros(room)?],
            sizes: device.zeros(2)?,
            worklist: device.worklist(room)?,
            graph,
            source,
        })
    }

    pub fn device(&self) -> &Device {
        self.module.device()
    }

    pub fn view(&self) -> kernels::Graph {
        kernels::Graph { offsets: self.offsets.as_slice(), targets: self.targets.as_slice() }
    }

    pub fn input_bytes(&self) -> u64 {
        4 * (self.offsets.len() + self.targets.len()) as u64
    }

    /// Runs a search whose state has been reset.
    pub fn launch<S: Search>(
        &mut self,
        strategy: Strategy,
        search: S,
        tally: &mut Tally,
    ) -> dynpar::Result<()>
    where
        kernels::start<S>: HostKernel<Args = (S, SliceMut<u32>, SliceMut<u32>, u32)>,
        kernels::flat<S>: HostKernel<Args = (S, Round)>,
        kernels::flat_warp<S>: HostKernel<Args = (S, Round)>,
        kernels::naive<S>: HostKernel<Args = (S, Round)>,
        kernels::dynamic<S>: HostKernel<Args = (S, Worklist<u32>, u32)>,
    {
        let Some(source) = self.source else { return Ok(()) };
        let (module, one_thread) = (&self.module, Grid::new(1, 1));
        if strategy == Strategy::Dynamic {
            let args = (search, self.worklist.view(), source);
            return tally.add(module.launch::<kernels::dynamic<S>>(one_thread, args)?);
        }
        let [mut frontier, mut next] = self.frontiers.each_mut();
        let sizes = self.sizes.as_slice_mut();
        module.launch::<kernels::start<S>>(one_thread, (search, frontier.as_slice_mut(), sizes, source))?;
        let (mut len, mut index) = (1, 0);
        while len > 0 {
            let round = Round {
                frontier: frontier.as_slice().slice(0..len),
                next: next.as_slice_mut(),
                sizes,
                index,
            };
            let (grid, args) = (Grid::for_len(len), (search, round));
            match strategy {
                Strategy::Naive => tally.add(self.naive.launch::<kernels::naive<S>>(grid, args)?)?,
                Strategy::FlatWarp => drop(module.launch::<kernels::flat_warp<S>>(warp_for_each(len), args)?),
                _ => drop(module.launch::<kernels::flat<S>>(grid, args)?),
            }
            // A round that overfills the frontier has panicked, which the device will report.
            len = self.sizes.read(index as usize % 2)?.min(next.len() as u32);
            (frontier, next, index) = (next, frontier, index + 1);
        }
        Ok(())
    }

    /// The source as the input writes it.
    pub fn source_id(&self) -> Value {
        self.source.map(|source| self.graph.id(source).to_string()).into()
    }

    /// Writes CSV: each vertex's id and its value, which is empty where it has none.
    pub fn write<T: Debug>(
        &self,
        out: &mut dyn Write,
        heading: &str,
        values: impl Iterator<Item = Option<T>>,
    ) -> io::Result<()> {
        vertex_csv::write(out, &self.graph, heading, values)
    }
}
