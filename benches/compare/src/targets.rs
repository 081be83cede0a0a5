//! The project's performance targets, and whether a run meets them.

use self::Bound::{AtLeast, AtMost};
use crate::plan::{
    FIB_40, GRID, GRID_1024, KEYS, MATRICES, MILLION, PICTURE, POINTS, QUEENS_16, RMAT_14, RMAT_18, RMAT_22,
    ROUNDS, SCAN_26, SMALLEST, T3L, TAIL_CHAIN, TEN_MILLION, UNDIRECTED_22, UNIFORM_22,
};
use crate::results::Workload::{
    self, Bfs, Fib, Launch, Mandelbrot, Pagerank, Quadtree, Queens, Quicksort, Rounds, Scan, Spmv, Sssp,
    Triangles, Uts,
};
use crate::results::{
    BALANCED, CUB, CUSPARSE, Case, DYNAMIC, FLAT, FLAT_WARP, PEER_PREFIX, RAYON, Results, TEXTBOOK,
    WHILE_NODE,
};

/// What the geometric means are taken over.
const HEADLINE: [(Workload, &str); 5] =
    [(Spmv, RMAT_22), (Bfs, RMAT_22), (Sssp, RMAT_22), (Mandelbrot, PICTURE), (Quadtree, POINTS)];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bound {
    AtLeast(f64),
    AtMost(f64),
    /// The figure is given for its own sake.
    None,
    /// There only has to be a figure.
    Completes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Met,
    Missed,
    Reported,
    NotMeasured,
}

#[derive(Debug)]
pub struct Target {
    pub measure: String,
    pub bound: Bound,
    /// What follows each figure.
    pub unit: &'static str,
    pub measured: Option<f64>,
}

impl Target {
    pub fn verdict(&self) -> Verdict {
        match (self.measured, self.bound) {
            (None, _) => Verdict::NotMeasured,
            (_, Bound::None) => Verdict::Reported,
            (_, Bound::Completes) => Verdict::Met,
            (Some(measured), AtLeast(least)) if measured >= least => Verdict::Met,
            (Some(measured), AtMost(most)) if measured <= most => Verdict::Met,
            _ => Verdict::Missed,
        }
    }
}

struct List<'a> {
    results: &'a Results,
    targets: Vec<Target>,
}

impl List<'_> {
    fn add(
        &mut self,
        (workload, input): (Workload, &str),
        what: &str,
        (bound, unit): (Bound, &'static str),
        figure: impl Fn(&Case) -> Option<f64>,
    ) {
        let measured = self.results.case(workload, input).and_then(figure);
        self.targets.push(Target {
            measure: format!("{}, {input}: {what}", workload.title()),
            bound,
            unit,
            measured,
        });
    }

    fn speed_up(&mut self, case: (Workload, &str), over: &str, least: f64) {
        self.add(case, &format!("speed-up over `{over}`"), (AtLeast(least), "×"), |case| {
            case.speed_up(over)
        });
    }

    fn time(&mut self, case: (Workload, &str), against: &str, bound: Bound) {
        self.add(case, &format!("time against `{against}`"), (bound, "×"), |case| {
            case.ratio(DYNAMIC, against)
        });
    }

    fn mean_speed_up(&mut self, over: &str, least: f64, figure: fn(&Case) -> Option<f64>) {
        let measured = mean(self.results, &HEADLINE, figure);
        let measure = format!("Geometric mean: speed-up over {over}");
        self.targets.push(Target { measure, bound: AtLeast(least), unit: "×", measured });
    }
}

/// The geometric mean, if every case has its figure.
fn mean(results: &Results, cases: &[(Workload, &str)], figure: fn(&Case) -> Option<f64>) -> Option<f64> {
    let logs = cases.iter().map(|&(workload, input)| Some(figure(results.case(workload, input)?)?.ln()));
    logs.sum::<Option<f64>>().map(|sum| (sum / cases.len() as f64).exp())
}

/// The cases of the geometric means, in words.
pub fn headline() -> String {
    HEADLINE.map(|(workload, input)| format!("{} ({input})", workload.title())).join(", ")
}

pub fn targets(results: &Results) -> Vec<Target> {
    let mut list = List { results, targets: Vec::new() };
    for input in MATRICES {
        list.time((Spmv, input), CUSPARSE, AtMost(1.15));
    }
    let measured = mean(results, &MATRICES.map(|input| (Spmv, input)), |case| case.ratio(DYNAMIC, CUSPARSE));
    let measure = format!("SpMV, geometric mean of those: time against `{CUSPARSE}`");
    list.targets.push(Target { measure, bound: AtMost(1.0), unit: "×", measured });
    list.speed_up((Spmv, RMAT_22), FLAT, 15.0);
    list.speed_up((Spmv, RMAT_22), FLAT_WARP, 1.6);
    list.add((Spmv, UNIFORM_22), "time against the best flat strategy", (AtMost(1.15), "×"), |case| {
        case.ratio(DYNAMIC, case.best_flat()?)
    });
    searches(&mut list);
    list.add((Triangles, RMAT_18), "time against the best flat kernel", (AtMost(1.15), "×"), |case| {
        case.ratio(DYNAMIC, case.best_flat_of_all()?)
    });
    steps(&mut list);
    list.speed_up((Mandelbrot, PICTURE), FLAT, 7.0);
    list.speed_up((Mandelbrot, PICTURE), TEXTBOOK, 12.0);
    list.speed_up((Quicksort, KEYS), TEXTBOOK, 10.0);
    list.time((Quicksort, KEYS), FLAT, AtMost(1.0));
    list.time((Quicksort, KEYS), CUB, Bound::None);
    list.time((Quicksort, KEYS), "C++ cub-merge", Bound::None);

    list.add((Fib, FIB_40), "time against the best C++", (AtMost(3.0), "×"), |case| {
        case.ratio(DYNAMIC, case.best_peer()?)
    });
    list.add((Queens, QUEENS_16), "time", (AtMost(58.0), " ms"), |case| case.ms(DYNAMIC));
    list.speed_up((Uts, T3L), FLAT, 3.0);
    list.speed_up((Uts, T3L), RAYON, 1.0);
    list.add((Uts, T3L), "memory reserved", (AtMost(256.0), " MB"), |case| {
        Some(case.scheduler_bytes? as f64 / 1e6)
    });

    for case in SMALLEST {
        list.add(case, "time beyond that of the best flat strategy", (AtMost(40.0), " µs"), |case| {
            Some(1e3 * (case.ms(DYNAMIC)? - case.ms(case.best_flat()?)?))
        });
    }

    list.mean_speed_up("`flat`", 9.0, |case| case.speed_up(FLAT));
    list.mean_speed_up("the best flat strategy", 2.0, |case| case.speed_up(case.best_flat()?));
    list.mean_speed_up("`C++ textbook`", 45.0, |case| case.speed_up(TEXTBOOK));

    let on_graphs = &HEADLINE[..3];
    let flats = HEADLINE.iter().chain([&(Bfs, GRID)]).map(|&case| (case, FLAT));
    for (case, strategy) in flats.chain(on_graphs.iter().map(|&case| (case, FLAT_WARP))) {
        let peer = format!("{PEER_PREFIX}{strategy}");
        let what = format!("time of `{strategy}` against `{peer}`");
        list.add(case, &what, (AtMost(1.1), "×"), |case| case.ratio(strategy, &peer));
    }
    for &case in on_graphs {
        list.add(case, "scheduler memory against the input's", (AtMost(25.0), "%"), |case| {
            Some(100.0 * case.scheduler_bytes? as f64 / case.input_bytes as f64)
        });
    }

    list.add((Launch, MILLION), "time for each launch", (AtMost(0.35), " µs"), micros_each);
    list.add((Launch, TEN_MILLION), "time for each launch", (Bound::Completes, " µs"), micros_each);
    list.time((Launch, TAIL_CHAIN), "C++ tail-chain", AtMost(1.15));
    list.targets
}

fn searches(list: &mut List) {
    for (search, over_flat_warp) in [(Bfs, 1.5), (Sssp, 6.0)] {
        list.speed_up((search, RMAT_22), FLAT, 8.0);
        list.speed_up((search, RMAT_22), FLAT_WARP, over_flat_warp);
    }
    list.time((Bfs, RMAT_22), BALANCED, AtMost(1.0));
    list.speed_up((Bfs, UNDIRECTED_22), BALANCED, 3.0);
    list.add((Bfs, UNDIRECTED_22), "edges a second", (Bound::None, " billion"), |case| {
        case.edge_rate(DYNAMIC)
    });
    list.speed_up((Bfs, GRID), FLAT, 2.5);
    let bfs_ms = list.results.case(Bfs, GRID_1024).and_then(|case| case.ms(DYNAMIC));
    list.add((Sssp, GRID_1024), "time against BFS", (AtMost(3.0), "×"), |case| {
        Some(case.ms(DYNAMIC)? / bfs_ms?)
    });
}

fn steps(list: &mut List) {
    list.add((Rounds, ROUNDS), "time for each round", (AtMost(5.5), " µs"), |case| {
        Some(1e3 * case.round_ms(DYNAMIC)?)
    });
    list.time((Rounds, ROUNDS), WHILE_NODE, Bound::None);
    list.add((Pagerank, RMAT_14), "speed-up over the best flat strategy", (AtLeast(2.5), "×"), |case| {
        case.speed_up(case.best_flat()?)
    });
    list.time((Pagerank, RMAT_14), WHILE_NODE, AtMost(1.0));
    list.speed_up((Pagerank, RMAT_22), FLAT, 10.0);
    list.time((Pagerank, RMAT_22), CUSPARSE, AtMost(1.1));
    list.time((Scan, SCAN_26), CUB, AtMost(1.25));
}

fn micros_each(case: &Case) -> Option<f64> {
    Some(1e3 * case.ms(DYNAMIC)? / f64::from(case.launches?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan;
    use crate::results::tests::case;

    fn find(cases: Vec<Case>, measure: &str) -> (Option<f64>, Verdict) {
        let all = targets(&Results { cases, ..Results::default() });
        let target = all.iter().find(|target| target.measure == measure).unwrap();
        (target.measured.map(|measured| (measured * 1e6).round() / 1e6), target.verdict())
    }

    #[test]
    fn a_bound_is_met_up_to_its_own_figure() {
        let spmv = |ms| vec![case(Spmv, RMAT_22, &[(FLAT, 345.0), (CUSPARSE, 20.0), (DYNAMIC, ms)])];
        let (time, speed_up) =
            ("SpMV, rmat:22: time against `C++ cusparse`", "SpMV, rmat:22: speed-up over `flat`");
        assert_eq!(find(spmv(23.0), time), (Some(1.15), Verdict::Met));
        assert_eq!(find(spmv(23.0), speed_up), (Some(15.0), Verdict::Met));
        assert_eq!(find(spmv(30.0), time), (Some(1.5), Verdict::Missed));
        assert_eq!(find(spmv(30.0), speed_up), (Some(11.5), Verdict::Missed));
    }

    #[test]
    fn the_geometric_mean_needs_all_its_cases() {
        let mean = |flat_ms: &[f64]| {
            let cases = HEADLINE.iter().zip(flat_ms);
            let cases =
                cases.map(|(&(workload, input), &ms)| case(workload, input, &[(FLAT, ms), (DYNAMIC, 1.0)]));
            find(cases.collect(), "Geometric mean: speed-up over `flat`")
        };
        assert_eq!(mean(&[2.0, 4.0, 8.0, 16.0, 32.0]), (Some(8.0), Verdict::Missed));
        assert_eq!(mean(&[50.0; 4]), (None, Verdict::NotMeasured));
    }

    #[test]
    fn some_figures_are_differences_or_span_two_cases() {
        let small = |ms| vec![case(Pagerank, RMAT_14, &[(FLAT, 0.9), (FLAT_WARP, 0.5), (DYNAMIC, ms)])];
        let beyond = "PageRank, rmat:14: time beyond that of the best flat strategy";
        assert_eq!(find(small(0.2), beyond), (Some(-300.0), Verdict::Met));
        assert_eq!(find(small(0.55), beyond), (Some(50.0), Verdict::Missed));
        let grids = vec![case(Bfs, GRID_1024, &[(DYNAMIC, 2.0)]), case(Sssp, GRID_1024, &[(DYNAMIC, 7.0)])];
        assert_eq!(find(grids, "SSSP, grid:1024: time against BFS"), (Some(3.5), Verdict::Missed));
    }

    #[test]
    fn the_plan_measures_every_target() {
        let measure = |entry: &plan::Entry| {
            let peers =
                entry.plain.iter().chain(&entry.linked).map(|variant| format!("{PEER_PREFIX}{variant}"));
            let variants: Vec<_> = peers.chain([FLAT, FLAT_WARP, DYNAMIC, RAYON].map(String::from)).collect();
            let times: Vec<_> = variants.iter().map(|variant| (variant.as_str(), 1.0)).collect();
            let timed = case(entry.workload, &entry.input, &times);
            let counted = Case { launches: Some(1), rounds: Some(1), reached_edges: Some(1), ..timed };
            Case { input_bytes: 1, scheduler_bytes: Some(1), ..counted }
        };
        let results =
            Results { cases: plan::entries(false).iter().map(measure).collect(), ..Results::default() };
        for target in targets(&results) {
            assert_ne!(target.verdict(), Verdict::NotMeasured, "{}", target.measure);
        }
    }
}
