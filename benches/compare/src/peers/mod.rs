//! Builds the CUDA C++ peers, and runs each in a process of its own.

mod process;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use tempfile::TempDir;

use self::process::Finished;
use crate::plan::Entry;
use crate::results::{Measurement, Outcome, PEER_PREFIX, Workload};

const COMPILE_TIMEOUT: Duration = Duration::from_secs(300);

/// One build of one source file.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Program {
    source: &'static str,
    /// Whether it is linked with the device runtime.
    is_linked: bool,
}

const CEILINGS: Program = Program { source: "ceilings", is_linked: false };

pub struct Peers {
    folder: TempDir,
    /// The path of each program, or why it did not compile.
    built: BTreeMap<Program, Result<PathBuf, String>>,
    timeout: Duration,
}

impl Peers {
    /// Compiles what the plan needs, side by side. A peer that does not compile fails when it is run.
    pub fn compile(
        nvcc: &Path,
        sources: &Path,
        (major, minor): (u32, u32),
        plan: &[Entry],
        timeout: Duration,
    ) -> Result<Self> {
        ensure!(
            sources.join("peer.cuh").is_file(),
            "the peers' sources are not in {}: run from the repository's root, or give --peers",
            sources.display()
        );
        if let Some(failure) = process::run(Command::new(nvcc).arg("--version"), COMPILE_TIMEOUT).failure {
            bail!("{failure}; put the CUDA toolkit's nvcc on the PATH, or give --nvcc");
        }
        let folder = TempDir::new().context("cannot make a temporary folder")?;
        let programs: BTreeSet<_> = plan.iter().flat_map(runs).map(|run| run.0).chain([CEILINGS]).collect();
        let build = |program @ Program { source, is_linked }| {
            let path = folder.path().join(format!("{source}-{is_linked}"));
            let mut command = Command::new(nvcc);
            command.args([
                "-O3",
                "-std=c++17",
                &format!("-arch=sm_{major}{minor}"),
                &format!("-rdc={is_linked}"),
            ]);
            command.arg(sources.join(source).with_extension("cu")).arg("-o").arg(&path);
            command.args((["spmv", "pagerank"].contains(&source) && !is_linked).then_some("-lcusparse"));
            (program, process::run(&mut command, COMPILE_TIMEOUT).failure.map_or(Ok(path), Err))
        };
        let built = Vec::from_iter(programs).into_par_iter().with_max_len(1).map(build).collect();
        Ok(Self { folder, built, timeout })
    }

    pub fn ceilings(&self) -> Vec<Measurement> {
        self.run_all(vec![(CEILINGS, &["copy".to_owned(), "fma".to_owned()])], &[])
    }

    /// Gives a measurement for each of the entry's variants, whatever happens.
    pub fn run(&self, entry: &Entry, arrays: &[&[u8]]) -> Vec<Measurement> {
        self.run_all(runs(entry), arrays)
    }

    fn run_all(&self, runs: Vec<(Program, &[String])>, arrays: &[&[u8]]) -> Vec<Measurement> {
        if runs.is_empty() {
            return Vec::new();
        }
        let input = self.folder.path().join("input");
        let written =
            write_arrays(&input, arrays).map_err(|error| format!("cannot write the input: {error}"));
        let run = |(program, variants): (Program, &[String])| {
            let finished = match written.clone().and(self.built[&program].clone()) {
                Ok(path) => process::run(Command::new(path).arg(&input).args(variants), self.timeout),
                Err(failure) => Finished { stdout: String::new(), failure: Some(failure) },
            };
            measurements(&finished, variants)
        };
        runs.into_iter().flat_map(run).collect()
    }
}

fn runs(entry: &Entry) -> Vec<(Program, &[String])> {
    let source = match entry.workload {
        Workload::Spmv | Workload::Sweep => "spmv",
        Workload::Bfs | Workload::BfsSweep => "bfs",
        Workload::Triangles | Workload::TrianglesSweep => "triangles",
        Workload::Sssp => "sssp",
        Workload::Pagerank => "pagerank",
        Workload::Scan => "scan",
        Workload::Rounds => "rounds",
        Workload::Mandelbrot => "mandelbrot",
        Workload::Quicksort => "quicksort",
        Workload::Quadtree => "quadtree",
        Workload::Fib => "fib",
        Workload::Queens | Workload::Uts => return Vec::new(),
        Workload::Launch => "launch",
    };
    [(false, &entry.plain), (true, &entry.linked)]
        .into_iter()
        .filter(|(_, variants)| !variants.is_empty())
        .map(|(is_linked, variants)| (Program { source, is_linked }, variants.as_slice()))
        .collect()
}

/// Each array follows its size in bytes.
fn write_arrays(path: &Path, arrays: &[&[u8]]) -> io::Result<()> {
    let mut file = File::create(path)?;
    arrays.iter().try_for_each(|array| {
        file.write_all(&(array.len() as u64).to_ne_bytes())?;
        file.write_all(array)
    })
}

fn measurements(finished: &Finished, variants: &[String]) -> Vec<Measurement> {
    let printed: Vec<Measurement> =
        finished.stdout.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    let silence =
        || Outcome::Failed(finished.failure.clone().unwrap_or_else(|| "it printed no result".into()));
    let measurement = |variant: &String| Measurement {
        variant: format!("{PEER_PREFIX}{variant}"),
        outcome: printed
            .iter()
            .find(|line| line.variant == *variant)
            .map_or_else(silence, |line| line.outcome.clone()),
    };
    variants.iter().map(measurement).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::Timing;

    #[test]
    fn a_peer_that_dies_keeps_what_it_measured() {
        let stdout = r#"{"variant":"flat","timed":{"median_ms":1.500000,"child_grids":2,"work":0}}
            {"variant":"textbook","not_run":"no room"}
            {"variant":"cub","timed":{"#;
        let finished = Finished { stdout: stdout.into(), failure: Some("stopped".into()) };
        let found = measurements(&finished, &["flat", "textbook", "cub"].map(String::from));
        let expected = [
            ("C++ flat", Outcome::Timed(Timing { median_ms: 1.5, child_grids: 2, work: 0 })),
            ("C++ textbook", Outcome::NotRun("no room".into())),
            ("C++ cub", Outcome::Failed("stopped".into())),
        ];
        assert_eq!(
            found,
            expected.map(|(variant, outcome)| Measurement { variant: variant.into(), outcome })
        );
    }
}
