//! table.md, whose tables docs/performance.md copies, and targets.md.

mod markdown;

use self::markdown::{NONE, section, table};
use crate::figures::{count, factor, number, time};
use crate::plan::UNDIRECTED;
use crate::results::{
    BALANCED, Case, DYNAMIC, FLAT, FLAT_WARP, Measurement, Outcome, Results, WHILE_NODE, Workload,
};
use crate::targets::{self, Bound, Verdict};

const METHOD: &str = "Each time is a median between events on the device, with resets and host round trips \
    included, and each result was checked. A variant runs up to 15 times after a warm-up; slow ones run 1 to 3 times.";

const SPEED_UPS: &str = "Another variant's time over that of `dynamic`: below 1×, `dynamic` loses.";

const TIMES: &str = "In brackets: the time over that of `dynamic`, and the child grids. `naive` and `C++ textbook` \
    launch a child grid for each item; the latter has its pending-launch pool sized to hold them all. `C++ balanced` \
    shares out each level's edges evenly, in a host loop. `C++ queue-tail` and `C++ queue-host` are the control: one \
    queue of chunks, run by a tail launch and by a second host launch. `C++ cusparse-preprocessed` has \
    studied the matrix off the clock. `C++ loads-alone` adds up all terms with no regard for rows: a floor, not a rival. \
    `C++ stacks` gives each warp a stack, as `recurse` does, but keeps a value inside its join's one word; `stacks-half` \
    has half as many warps. `C++ while-node` loops in a CUDA graph that was built off the clock. `C++ cub` is CUB's radix \
    sort or its scan, and `C++ cub-merge` its merge sort. `rayon` runs on all the host's cores, by its clock.";

const EDGE_RATES: &str = "Billions of edges a second: those that leave the reached vertices, over the time. An \
    undirected edge counts once in each direction, whether or not a search looks at it.";

const ROUNDS: &str = "The time for each round. One of empty steps has three steps over 1024 indices, the last with a \
    total that decides whether to go on. In C++ it has three empty kernels.";

const LAUNCHES: &str = "The time for each one-thread grid, at the default pending limit. The million in C++ is \
    batched by hand, 960 to a tail launch.";

pub fn document(results: &Results) -> String {
    let times =
        |workload: Workload| section(&format!("### {}", workload.title()), "", &times(results, workload));
    let all_times = Workload::DEMOS.map(times).concat() + &times(Workload::Scan);
    [
        format!("# dynpar and its peers\n\n{}.\n\n{METHOD}\n", results.card),
        section("## Speed-ups", SPEED_UPS, &speed_ups(results)),
        section("## Times", TIMES, all_times.trim_start()),
        section("## Edges a second", EDGE_RATES, &edge_rates(results)),
        section("## Rounds", ROUNDS, &rounds(results)),
        section(
            "## From even to skewed rows",
            "The inputs of one workload have as many vertices, and as many edges before repeats are dropped.",
            &sweeps(results),
        ),
        section("## Launch costs", LAUNCHES, &launches(results)),
        floors(results).unwrap_or_default(),
        section("## Not measured", "", &gaps(results)),
    ]
    .concat()
}

/// The targets are for a GPU, so a run on the CPU back end gets no verdicts.
pub fn targets_document(results: &Results) -> String {
    let about_targets = format!(
        "For an H100. The figures are of `dynamic` unless another strategy is named. The geometric means are over {}.",
        targets::headline()
    );
    let verdicts = if results.card.is_cpu { String::new() } else { targets(results) };
    format!("# dynpar and its targets\n\n{}.\n", results.card)
        + &section("## Targets", &about_targets, &verdicts)
}

fn shown<T>(figure: Option<T>, show: impl FnOnce(T) -> String) -> String {
    figure.map_or_else(|| NONE.to_owned(), show)
}

fn speed_ups(results: &Results) -> String {
    let row = |case: &Case| {
        let over = |rival: Option<&str>| {
            shown(
                rival.and_then(|rival| Some(format!("{} `{rival}`", factor(case.speed_up(rival)?)))),
                |cell| cell,
            )
        };
        vec![
            case.workload.title().to_owned(),
            case.input.clone(),
            shown(case.timing(DYNAMIC), |timing| count(timing.child_grids)),
            shown(case.speed_up(FLAT), factor),
            over(case.best_flat()),
            over(case.best_peer()),
        ]
    };
    let headings =
        ["workload", "input", "child grids", "over `flat`", "over the best flat", "over the best C++"];
    table(&headings, 2, results.demos().map(row))
}

pub fn targets(results: &Results) -> String {
    let row = |target: targets::Target| {
        let unit = target.unit;
        let bound = match target.bound {
            Bound::AtLeast(least) => format!("at least {least}{unit}"),
            Bound::AtMost(most) => format!("at most {most}{unit}"),
            Bound::Completes => "completes".to_owned(),
            Bound::None => NONE.to_owned(),
        };
        let verdict = match target.verdict() {
            Verdict::Met => "met",
            Verdict::Missed => "**missed**",
            Verdict::Reported => NONE,
            Verdict::NotMeasured => "not measured",
        };
        vec![
            target.measure,
            bound,
            shown(target.measured, |figure| number(figure) + unit),
            verdict.to_owned(),
        ]
    };
    table(&["measure", "target", "measured", "verdict"], 2, targets::targets(results).into_iter().map(row))
}

/// A row for each variant, and a column for each input.
fn times(results: &Results, workload: Workload) -> String {
    let mut cases: Vec<_> = results.cases_of(workload).collect();
    let headings: Vec<_> =
        ["variant"].into_iter().chain(cases.iter().map(|case| case.input.as_str())).collect();
    let columns = cases.clone();
    // The case with the most variants gives their order.
    cases.sort_by_key(|case| usize::MAX - case.measurements.len());
    let mut variants = Vec::new();
    for Measurement { variant, .. } in cases.iter().flat_map(|case| &case.measurements) {
        if !variants.contains(&variant) {
            variants.push(variant);
        }
    }
    let row = |variant: &String| {
        [format!("`{variant}`")]
            .into_iter()
            .chain(columns.iter().map(|case| time_cell(case, variant)))
            .collect()
    };
    table(&headings, 1, variants.into_iter().map(row))
}

fn time_cell(case: &Case, variant: &str) -> String {
    let measurement = case.measurements.iter().find(|measurement| measurement.variant == variant);
    shown(measurement, |measurement| match &measurement.outcome {
        Outcome::Timed(timing) => {
            let ratio = case.speed_up(variant).filter(|_| variant != DYNAMIC).map(factor);
            let grids = (timing.child_grids > 0).then(|| count(timing.child_grids));
            let notes = Vec::from_iter(ratio.into_iter().chain(grids)).join("; ");
            time(timing.median_ms) + &if notes.is_empty() { notes } else { format!(" ({notes})") }
        }
        Outcome::NotRun(_) => "not run".to_owned(),
        Outcome::Failed(_) => "failed".to_owned(),
    })
}

fn edge_rates(results: &Results) -> String {
    let row = |case: &Case| {
        let rates = [DYNAMIC, BALANCED].map(|variant| shown(case.edge_rate(variant), number));
        [case.input.clone(), shown(case.reached_edges, count)].into_iter().chain(rates).collect()
    };
    let cases = results.cases_of(Workload::Bfs).filter(|case| case.input.ends_with(UNDIRECTED));
    table(&["BFS", "edges", "`dynamic`", "`C++ balanced`"], 1, cases.map(row))
}

fn rounds(results: &Results) -> String {
    let row = |case: &Case| {
        let start =
            [case.workload.title().to_owned(), case.input.clone(), shown(case.rounds, |n| count(n.into()))];
        start
            .into_iter()
            .chain([DYNAMIC, WHILE_NODE].map(|variant| shown(case.round_ms(variant), time)))
            .collect()
    };
    let cases = results.cases_of(Workload::Rounds).chain(results.cases_of(Workload::Pagerank));
    table(&["workload", "input", "rounds", "`dynamic`", "`C++ while-node`"], 2, cases.map(row))
}

fn sweeps(results: &Results) -> String {
    let row = |case: &Case| {
        let cells = [
            case.workload.title().to_owned(),
            case.input.clone(),
            shown(case.longest_row, |len| count(len.into())),
        ];
        cells.into_iter().chain([FLAT, FLAT_WARP, DYNAMIC].map(|variant| time_cell(case, variant))).collect()
    };
    let headings = ["workload", "input", "longest row", "`flat`", "`flat-warp`", "`dynamic`"];
    let cases = Workload::SWEEPS.into_iter().flat_map(|workload| results.cases_of(workload));
    table(&headings, 2, cases.map(row))
}

fn launches(results: &Results) -> String {
    let row = |case: &Case| {
        let each = |ms: Option<f64>| shown(ms, |ms| time(ms / f64::from(case.launches.unwrap_or(1).max(1))));
        let peer = case.best_peer();
        let ratio = shown(peer.and_then(|peer| case.ratio(DYNAMIC, peer)), factor);
        vec![case.input.clone(), each(case.ms(DYNAMIC)), each(peer.and_then(|peer| case.ms(peer))), ratio]
    };
    table(&["launches", "dynpar", "C++", "dynpar over C++"], 1, results.cases_of(Workload::Launch).map(row))
}

fn floors(results: &Results) -> Option<String> {
    let (bytes_per_ms, operations_per_ms) = (results.rate("C++ copy")?, results.rate("C++ fma")?);
    let introduction = format!(
        "In this run a copy moved {} GB/s, reads and writes together, and the card did {} trillion f32 multiply-adds \
         a second. The bytes are those that any method must touch once; a small input may come from the cache. The \
         operations are those of `flat`, most of which Mandelbrot's tiles avoid.",
        number(bytes_per_ms / 1e6),
        number(operations_per_ms / 1e9)
    );
    let row = |case: &Case| {
        let floor = |work: u64, rate: f64| (work > 0).then(|| work as f64 / rate);
        let by_bytes = floor(case.least_bytes, bytes_per_ms);
        vec![
            case.workload.title().to_owned(),
            case.input.clone(),
            number(case.least_bytes as f64 / 1e6),
            shown(by_bytes, time),
            shown(floor(case.flat_operations, operations_per_ms), time),
            shown(case.ms(DYNAMIC).zip(by_bytes), |(ms, floor)| factor(ms / floor)),
        ]
    };
    let headings =
        ["workload", "input", "MB", "by bytes", "by operations", "`dynamic` over the floor by bytes"];
    Some(section(
        "## Floors",
        &introduction,
        &table(&headings, 2, results.demos().filter(|case| case.least_bytes > 0).map(row)),
    ))
}

fn gaps(results: &Results) -> String {
    let cases = results
        .cases
        .iter()
        .map(|case| (format!("{}, {}", case.workload.title(), case.input), &case.measurements));
    let rows = cases.chain([("Floors".to_owned(), &results.ceilings)]).flat_map(|(place, measurements)| {
        let untimed = measurements.iter().filter(|one| !matches!(one.outcome, Outcome::Timed(_)));
        untimed.map(move |one| vec![place.clone(), format!("`{}`", one.variant), one.outcome.to_string()])
    });
    table(&["case", "variant", "cause"], 3, rows)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::Timing;
    use crate::results::tests::case;

    #[test]
    fn the_document_shows_edge_rates_and_the_time_of_a_round() {
        let bfs = case(Workload::Bfs, "rmat:22-undirected", &[(DYNAMIC, 0.5), (BALANCED, 2.0)]);
        let rounds = case(Workload::Rounds, "2000", &[(DYNAMIC, 8.0), (WHILE_NODE, 11.0)]);
        let cases =
            vec![Case { reached_edges: Some(100_000_000), ..bfs }, Case { rounds: Some(2000), ..rounds }];
        let text = document(&Results { cases, ..Results::default() });
        for line in [
            "| rmat:22-undirected | 100,000,000 | 200 | 50.0 |",
            "| Empty steps | 2000 | 2,000 | 4.00 µs | 5.50 µs |",
        ] {
            assert!(text.lines().any(|found| found == line), "{line} is not in\n{text}");
        }
    }

    #[test]
    fn the_document_shows_ratios_floors_and_gaps() {
        let mut spmv = case(Workload::Spmv, "rmat:22", &[(FLAT, 12.0), (FLAT_WARP, 0.5), (DYNAMIC, 1.0)]);
        spmv.record("C++ textbook", Outcome::NotRun("no room".into()));
        (spmv.least_bytes, spmv.flat_operations) = (500_000_000, 1_000_000_000);
        let ceiling = |variant: &str, work| Measurement {
            variant: variant.into(),
            outcome: Outcome::Timed(Timing { median_ms: 1.0, child_grids: 0, work }),
        };
        let ceilings = vec![ceiling("C++ copy", 2_000_000_000), ceiling("C++ fma", 10_000_000_000)];
        let results = Results { ceilings, cases: vec![spmv], ..Results::default() };
        let (text, verdicts) = (document(&results), targets_document(&results));
        let missed = "| SpMV, rmat:22: speed-up over `flat` | at least 15× | 12.0× | **missed** |";
        assert!(verdicts.lines().any(|found| found == missed), "{verdicts}");
        assert!(!text.contains("missed") && text.matches("1.00 ms").count() == 1, "{text}");
        for line in [
            "| SpMV | rmat:22 | 0 | 12.0× | 0.500× `flat-warp` | – |",
            "| `dynamic` | 1.00 ms |",
            "| SpMV | rmat:22 | 500 | 0.250 ms | 0.100 ms | 4.00× |",
            "| SpMV, rmat:22 | `C++ textbook` | not run: no room |",
        ] {
            assert!(text.lines().any(|found| found == line), "{line} is not in\n{text}");
        }
    }
}
