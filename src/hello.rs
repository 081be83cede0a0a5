//! A binary tree of grids, each of which can say where it stands.

use std::io::{self, Write};

use dynpar::{Device, Grid, Module, Report};
use dynpar_kernels::hello::greet;

use crate::harness::{Error, Result, Results, Strategy, Tally, Workload, dynamic_limits};

/// The lines of a deeper tree could overflow the buffer that a GPU prints into.
pub const MAX_DEPTH: u32 = 10;

/// A tree of some depth.
#[derive(Debug)]
pub struct Hello {
    module: Module,
    depth: u32,
    child_grids: u64,
}

impl Hello {
    /// The host's grid is at depth 0.
    pub fn new(module: &Module, depth: u32) -> Result<Self> {
        if depth > MAX_DEPTH {
            return Err(Error::Unsupported(format!("the depth must be from 0 to {MAX_DEPTH}, not {depth}")));
        }
        Ok(Self { module: module.with_limits(dynamic_limits())?, depth, child_grids: 0 })
    }

    /// Has each grid print a line.
    pub fn print_tree(&self) -> dynpar::Result<()> {
        self.grow(true).map(drop)
    }

    fn grow(&self, aloud: bool) -> dynpar::Result<Report> {
        self.module.launch::<greet>(Grid::new(1, 1), (1, self.depth, aloud))?.wait()
    }
}

impl Workload for Hello {
    const STRATEGIES: &[Strategy] = &[Strategy::Dynamic];

    /// The number of child grids.
    type Output = u64;

    fn device(&self) -> &Device {
        self.module.device()
    }

    fn input_bytes(&self) -> u64 {
        0
    }

    fn poison(&mut self) -> dynpar::Result<()> {
        self.child_grids = u64::MAX;
        Ok(())
    }

    /// The launch's report is the result here, so even a timed run waits for it.
    fn launch(&mut self, _: Strategy, tally: &mut Tally) -> dynpar::Result<()> {
        let report = self.grow(false)?;
        self.child_grids = report.child_grids();
        tally.add_report(&report);
        Ok(())
    }

    fn output(&self) -> dynpar::Result<u64> {
        Ok(self.child_grids)
    }

    fn results(&self, _: &u64) -> Results {
        Results::new()
    }

    fn check(&self, &child_grids: &u64) -> Result<Results, String> {
        let expected = (2 << self.depth) - 2;
        (child_grids == expected)
            .then(Results::new)
            .ok_or(format!("{child_grids} child grids ran, not {expected}"))
    }

    fn write(&self, child_grids: &u64, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{child_grids}")
    }
}
