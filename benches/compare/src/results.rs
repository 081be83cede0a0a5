//! What was measured: the contents of results.json, and the ratios between its times.

use std::fmt;
use std::process::Command;

use clap::ValueEnum;
use dynpar::{Backend, DeviceInfo};
use serde::{Deserialize, Serialize};

use crate::figures;

pub const FLAT: &str = "flat";
pub const FLAT_WARP: &str = "flat-warp";
pub const DYNAMIC: &str = "dynamic";
pub const RAYON: &str = "rayon";
pub const TEXTBOOK: &str = "C++ textbook";
pub const CUSPARSE: &str = "C++ cusparse";
pub const WHILE_NODE: &str = "C++ while-node";
pub const BALANCED: &str = "C++ balanced";
pub const CUB: &str = "C++ cub";
/// A floor for SpMV, which does not work out the product.
const LOADS_ALONE: &str = "C++ loads-alone";

/// What the name of each peer's variant starts with.
pub const PEER_PREFIX: &str = "C++ ";

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Workload {
    Spmv,
    Bfs,
    Sssp,
    Triangles,
    Pagerank,
    Mandelbrot,
    Quicksort,
    Quadtree,
    Fib,
    Queens,
    Uts,
    /// A device-wide prefix sum
    Scan,
    /// What a round of three empty steps costs
    Rounds,
    /// SpMV from even to very skewed rows
    Sweep,
    /// The same for BFS
    BfsSweep,
    /// The same for triangles
    TrianglesSweep,
    /// What a launch itself costs
    Launch,
}

impl Workload {
    /// The demos, on inputs of their own.
    pub const DEMOS: [Self; 11] = [
        Self::Spmv,
        Self::Bfs,
        Self::Sssp,
        Self::Triangles,
        Self::Pagerank,
        Self::Mandelbrot,
        Self::Quicksort,
        Self::Quadtree,
        Self::Fib,
        Self::Queens,
        Self::Uts,
    ];

    pub const SWEEPS: [Self; 3] = [Self::Sweep, Self::BfsSweep, Self::TrianglesSweep];

    pub fn title(self) -> &'static str {
        match self {
            Self::Spmv => "SpMV",
            Self::Bfs => "BFS",
            Self::Sssp => "SSSP",
            Self::Triangles => "Triangles",
            Self::Pagerank => "PageRank",
            Self::Mandelbrot => "Mandelbrot",
            Self::Quicksort => "Quicksort",
            Self::Quadtree => "Quadtree",
            Self::Fib => "Fibonacci",
            Self::Queens => "Queens",
            Self::Uts => "UTS",
            Self::Scan => "Scan",
            Self::Rounds => "Empty steps",
            Self::Sweep => "SpMV by skew",
            Self::BfsSweep => "BFS by skew",
            Self::TrianglesSweep => "Triangles by skew",
            Self::Launch => "Launches",
        }
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Results {
    pub card: Card,
    /// A plain copy and a loop of multiply-adds, which the floors are worked out from.
    pub ceilings: Vec<Measurement>,
    pub cases: Vec<Case>,
}

impl Results {
    pub fn cases_of(&self, workload: Workload) -> impl Iterator<Item = &Case> {
        self.cases.iter().filter(move |case| case.workload == workload)
    }

    /// The cases of [`Workload::DEMOS`], in that order.
    pub fn demos(&self) -> impl Iterator<Item = &Case> {
        Workload::DEMOS.into_iter().flat_map(|workload| self.cases_of(workload))
    }

    pub fn case(&self, workload: Workload, input: &str) -> Option<&Case> {
        self.cases_of(workload).find(|case| case.input == input)
    }

    /// The work that one of the `ceilings` does in a millisecond.
    pub fn rate(&self, variant: &str) -> Option<f64> {
        timing(&self.ceilings, variant).map(|timing| timing.work as f64 / timing.median_ms)
    }

    pub fn failures(&self) -> usize {
        let all = self.cases.iter().flat_map(|case| &case.measurements).chain(&self.ceilings);
        all.filter(|measurement| matches!(measurement.outcome, Outcome::Failed(_))).count()
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Card {
    pub name: String,
    pub is_cpu: bool,
    pub driver: Option<String>,
    /// The newest CUDA that the driver supports.
    pub cuda: Option<String>,
}

impl Card {
    pub fn new(info: &DeviceInfo) -> Self {
        Self {
            name: info.name.clone(),
            is_cpu: info.backend == Backend::Cpu,
            driver: info.ordinal.and_then(|_| driver_release()),
            cuda: info.driver_version.map(|(major, minor)| format!("{major}.{minor}")),
        }
    }
}

/// CUDA's own API does not tell it.
fn driver_release() -> Option<String> {
    let query = ["--query-gpu=driver_version", "--format=csv,noheader"];
    let output =
        Command::new("nvidia-smi").args(query).output().ok().filter(|output| output.status.success())?;
    String::from_utf8_lossy(&output.stdout).lines().next().map(str::to_owned)
}

impl fmt::Display for Card {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_cpu {
            return f.write_str("CPU back end, small inputs: these times say nothing about a GPU");
        }
        let [driver, cuda] =
            [&self.driver, &self.cuda].map(|version| version.as_deref().unwrap_or("unknown"));
        write!(f, "{}, driver {driver}, CUDA {cuda}", self.name)
    }
}

/// One workload on one input.
#[derive(Debug, Serialize, Deserialize)]
pub struct Case {
    pub workload: Workload,
    pub input: String,
    pub input_bytes: u64,
    /// What `dynamic` sets aside for its queues, with the frontiers of a search.
    pub scheduler_bytes: Option<u64>,
    /// What any method must read or write at least once.
    pub least_bytes: u64,
    /// The f32 operations of the flat method. A multiply-add is one.
    pub flat_operations: u64,
    pub longest_row: Option<u32>,
    pub launches: Option<u32>,
    /// Those of PageRank, or of empty steps.
    pub rounds: Option<u32>,
    /// The edges that leave the vertices which a search reaches.
    pub reached_edges: Option<u64>,
    pub measurements: Vec<Measurement>,
}

impl Case {
    pub fn new(workload: Workload, input: &str) -> Self {
        Self {
            workload,
            input: input.to_owned(),
            input_bytes: 0,
            scheduler_bytes: None,
            least_bytes: 0,
            flat_operations: 0,
            longest_row: None,
            launches: None,
            rounds: None,
            reached_edges: None,
            measurements: Vec::new(),
        }
    }

    /// Keeps a measurement, and prints it.
    pub fn record(&mut self, variant: &str, outcome: Outcome) {
        println!("{:10}{variant:22}{outcome}", "");
        self.measurements.push(Measurement { variant: variant.to_owned(), outcome });
    }

    pub fn timing(&self, variant: &str) -> Option<&Timing> {
        timing(&self.measurements, variant)
    }

    pub fn ms(&self, variant: &str) -> Option<f64> {
        self.timing(variant).map(|timing| timing.median_ms)
    }

    /// The time of `variant` over that of `other`.
    pub fn ratio(&self, variant: &str, other: &str) -> Option<f64> {
        Some(self.ms(variant)? / self.ms(other)?)
    }

    /// How many times as fast as `variant` `dynamic` is.
    pub fn speed_up(&self, variant: &str) -> Option<f64> {
        self.ratio(variant, DYNAMIC)
    }

    /// The time of `variant` for each round.
    pub fn round_ms(&self, variant: &str) -> Option<f64> {
        Some(self.ms(variant)? / f64::from(self.rounds?))
    }

    /// The reached edges over the time of `variant`, in billions a second. A search that pulls skips most of them.
    pub fn edge_rate(&self, variant: &str) -> Option<f64> {
        Some(self.reached_edges? as f64 / self.ms(variant)? / 1e6)
    }

    /// The faster of `flat` and `flat-warp`. If one of them failed, that is not known.
    pub fn best_flat(&self) -> Option<&str> {
        self.fastest(|variant| [FLAT, FLAT_WARP].contains(&variant))
    }

    /// The fastest C++ variant. If one of them failed, that is not known.
    pub fn best_peer(&self) -> Option<&str> {
        self.fastest(|variant| variant.starts_with(PEER_PREFIX) && variant != LOADS_ALONE)
    }

    /// The fastest flat kernel in either language.
    pub fn best_flat_of_all(&self) -> Option<&str> {
        self.fastest(|variant| [FLAT, FLAT_WARP].contains(&variant.trim_start_matches(PEER_PREFIX)))
    }

    fn fastest(&self, takes_part: impl Fn(&str) -> bool) -> Option<&str> {
        let mut times = Vec::new();
        for Measurement { variant, outcome } in
            self.measurements.iter().filter(|one| takes_part(&one.variant))
        {
            match outcome {
                Outcome::Timed(timing) => times.push((variant.as_str(), timing.median_ms)),
                Outcome::NotRun(_) => {}
                Outcome::Failed(_) => return None,
            }
        }
        times.into_iter().min_by(|a, b| a.1.total_cmp(&b.1)).map(|(variant, _)| variant)
    }
}

/// Also what a peer prints on each line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    pub variant: String,
    #[serde(flatten)]
    pub outcome: Outcome,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// Its result passed the check.
    Timed(Timing),
    /// It does not fit this card.
    NotRun(String),
    Failed(String),
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Timed(Timing { median_ms, child_grids: 0, .. }) => {
                write!(f, "{:>10}", figures::time(*median_ms))
            }
            Self::Timed(Timing { median_ms, child_grids, .. }) => {
                write!(f, "{:>10}  child grids: {}", figures::time(*median_ms), figures::count(*child_grids))
            }
            Self::NotRun(cause) => write!(f, "not run: {cause}"),
            Self::Failed(cause) => write!(f, "failed: {cause}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    pub median_ms: f64,
    pub child_grids: u64,
    /// The bytes or operations of a ceiling.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub work: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

fn timing<'a>(measurements: &'a [Measurement], variant: &str) -> Option<&'a Timing> {
    measurements.iter().find_map(|measurement| match &measurement.outcome {
        Outcome::Timed(timing) if measurement.variant == variant => Some(timing),
        _ => None,
    })
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub fn case(workload: Workload, input: &str, times: &[(&str, f64)]) -> Case {
        let mut case = Case::new(workload, input);
        for &(variant, median_ms) in times {
            case.record(variant, Outcome::Timed(Timing { median_ms, child_grids: 0, work: 0 }));
        }
        case
    }

    #[test]
    fn ratios_are_to_dynamic_and_each_side_has_its_own_best() {
        let times = [(FLAT, 12.0), (FLAT_WARP, 3.0), (DYNAMIC, 2.0), ("C++ flat", 1.0), (TEXTBOOK, 90.0)];
        let case = case(Workload::Spmv, "rmat:4", &times);
        assert_eq!(
            [FLAT, "C++ flat", "naive"].map(|other| case.speed_up(other)),
            [Some(6.0), Some(0.5), None]
        );
        assert_eq!((case.best_flat(), case.best_peer()), (Some(FLAT_WARP), Some("C++ flat")));
    }

    #[test]
    fn a_failed_rival_does_not_flatter_dynamic() {
        let mut case = case(Workload::Spmv, "rmat:4", &[(FLAT, 12.0), (DYNAMIC, 2.0)]);
        assert_eq!(case.best_flat(), Some(FLAT));
        case.record(FLAT_WARP, Outcome::Failed("row 1 is wrong".into()));
        assert_eq!(case.best_flat(), None);
    }
}
