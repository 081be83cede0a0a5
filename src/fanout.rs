//! Many tiny child grids, side by side or in a chain: what a launch itself costs.

use std::fmt;
use std::io::{self, Write};

use clap::ValueEnum;
use dynpar::{Buffer, Device, Grid, Limits, Module};
use dynpar_kernels::fanout as kernels;

use crate::harness::{Error, Result, Results, Strategy, Tally, Workload};

/// The most launches: what the largest queue holds.
const MAX_LAUNCHES: u32 = 1 << 28;

/// The stream that each thread of the parent launches its child into.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Stream {
    /// In no order
    #[default]
    FireAndForget,
    /// The block's own, in order
    Block,
    /// One that the thread creates
    Named,
}

/// How each grid of a chain launches the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Chain {
    /// As a tail launch
    Tail,
    /// As a child, one level deeper
    Nested,
}

/// Who launches whom.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// One parent launches every child.
    Wide(Stream),
    /// Each grid launches the next.
    Chain(Chain),
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Wide(Stream::FireAndForget) => "fire-and-forget",
            Self::Wide(Stream::Block) => "block-stream",
            Self::Wide(Stream::Named) => "named-streams",
            Self::Chain(Chain::Tail) => "tail-chain",
            Self::Chain(Chain::Nested) => "nested-chain",
        })
    }
}

/// Counters for child grids to add to.
#[derive(Debug)]
pub struct Fanout {
    module: Module,
    shape: Shape,
    launches: u32,
    /// One for each child; or one for a whole chain, with the host's grid.
    runs: Buffer<u32>,
}

impl Fanout {
    /// With no `queue_capacity`, the queue holds all the launches.
    pub fn new(module: &Module, shape: Shape, launches: u32, queue_capacity: Option<u64>) -> Result<Self> {
        if launches > MAX_LAUNCHES {
            return Err(Error::Unsupported(format!(
                "{launches} launches are more than the limit of {MAX_LAUNCHES}"
            )));
        }
        let limits = Limits::new().queue_capacity(queue_capacity.unwrap_or(launches.into()));
        let module = module.with_limits(limits.max_depth(launches + 1).max_tail_chain(launches + 1))?;
        let runs =
            module.device().zeros(if matches!(shape, Shape::Wide(_)) { launches as usize } else { 1 })?;
        Ok(Self { module, shape, launches, runs })
    }
}

impl Workload for Fanout {
    const STRATEGIES: &[Strategy] = &[Strategy::Dynamic];

    /// How often each child ran. A chain has one count for all its children.
    type Output = Vec<u32>;

    fn device(&self) -> &Device {
        self.module.device()
    }

    fn input_bytes(&self) -> u64 {
        0
    }

    fn poison(&mut self) -> dynpar::Result<()> {
        self.runs.fill(u32::MAX)
    }

    fn launch(&mut self, _: Strategy, tally: &mut Tally) -> dynpar::Result<()> {
        self.runs.fill(0)?;
        let (module, runs) = (&self.module, &mut self.runs);
        let (wide, single, links) = (Grid::for_len(self.launches), Grid::new(1, 1), self.launches + 1);
        tally.add(match self.shape {
            Shape::Wide(Stream::FireAndForget) => module.launch::<kernels::fire_and_forget>(wide, (runs,))?,
            Shape::Wide(Stream::Block) => module.launch::<kernels::block_stream>(wide, (runs,))?,
            Shape::Wide(Stream::Named) => module.launch::<kernels::named_streams>(wide, (runs,))?,
            Shape::Chain(Chain::Tail) => module.launch::<kernels::tail_chain>(single, (runs, links))?,
            Shape::Chain(Chain::Nested) => module.launch::<kernels::nested_chain>(single, (runs, links))?,
        })
    }

    fn output(&self) -> dynpar::Result<Vec<u32>> {
        let from_host = u32::from(matches!(self.shape, Shape::Chain(_)));
        Ok(self.runs.to_vec()?.into_iter().map(|runs| runs.wrapping_sub(from_host)).collect())
    }

    fn results(&self, runs: &Vec<u32>) -> Results {
        vec![("ran", runs.iter().copied().map(u64::from).sum::<u64>().into())]
    }

    fn check(&self, runs: &Vec<u32>) -> Result<Results, String> {
        match (self.shape, runs.iter().position(|&runs| runs != 1)) {
            (Shape::Wide(_), Some(child)) => {
                Err(format!("child {child} ran {} times, not once", runs[child]))
            }
            (Shape::Chain(_), _) if runs[0] != self.launches => {
                Err(format!("{} grids of the chain ran, not {}", runs[0], self.launches))
            }
            _ => Ok(Results::new()),
        }
    }

    /// A count on each line.
    fn write(&self, runs: &Vec<u32>, out: &mut dyn Write) -> io::Result<()> {
        runs.iter().try_for_each(|runs| writeln!(out, "{runs}"))
    }

    fn launches(&self) -> Option<u32> {
        (self.launches > 0).then_some(self.launches)
    }
}
