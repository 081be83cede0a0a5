//! PageRank.

use dynpar::Module;
use dynpar_demos::harness::{self, Result, Strategy, Workload};
use dynpar_demos::input::{GraphOptions, GraphSpec, read_graph};
use dynpar_demos::pagerank::{Pagerank, Ranks, Settings};
use libtest_mimic::Trial;

use crate::target::{Target, assert_poison_fails, shuffled_schedules, verify_all};

pub fn trials() -> Vec<Trial> {
    let mut trials = cases![
        repeats_loops_and_dead_ends_count,
        a_skewed_graph,
        all_edges_lead_to_one_vertex,
        an_empty_graph,
        no_edges_or_no_damping_leave_the_ranks_even,
        the_tolerance_sets_the_rounds,
        ranks_that_do_not_settle_are_an_error,
        the_check_finds_a_wrong_rank_or_round,
    ];
    trials.push(shuffled_schedules("pagerank", |module, seed| {
        generate(module, "rmat:6", seed, Settings::new(0.85, 1e-3)?)
    }));
    trials
}

fn generate(module: &Module, spec: &str, seed: u64, settings: Settings) -> Result<Pagerank> {
    let graph = spec.parse::<GraphSpec>()?.graph(seed, GraphOptions::default())?;
    Ok(Pagerank::new(module, graph, settings)?)
}

fn read(target: &Target, text: &str, settings: Settings) -> Pagerank {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    Pagerank::new(&target.module, read_graph(&file, GraphOptions::default()).unwrap(), settings).unwrap()
}

fn assert_close(found: &[f32], expected: &[f32]) {
    let is_close = |(found, expected): (&f32, &f32)| (found / expected - 1.0).abs() < 1e-4;
    assert!(found.len() == expected.len() && found.iter().zip(expected).all(is_close), "{found:?}");
}

/// With b = (1/2 + r₃/2) / 3, the ranks solve r₁ = b, r₂ = b + r₁/3 + r₂/2 and r₃ = b + r₁/6.
fn repeats_loops_and_dead_ends_count(target: &Target) {
    for run in verify_all(&mut read(target, "1 2\n1 2\n1 3\n2 2\n", Settings::new(0.5, 1e-6).unwrap())) {
        assert_close(&run.output.ranks, &[6.0 / 29.0, 16.0 / 29.0, 7.0 / 29.0]);
        assert_eq!(run.result("top").unwrap(), "2");
    }
}

fn a_skewed_graph(target: &Target) {
    let spec = target.size("rmat:19", "rmat:9");
    let mut pagerank = generate(&target.module, spec, 1, Settings::default()).unwrap();
    for run in verify_all(&mut pagerank) {
        let total: f64 = run.output.ranks.iter().copied().map(f64::from).sum();
        assert!((total - 1.0).abs() < 1e-5, "{total}");
    }
    assert_poison_fails(&mut pagerank);
}

/// One long sum of equal terms, whose rounding errors all lean the same way.
fn all_edges_lead_to_one_vertex(target: &Target) {
    let leaves: u32 = target.size(200_000, 3000);
    let edges: String = (1..=leaves).map(|leaf| format!("{leaf} 0\n")).collect();
    let leaf = 1.0 / (1.5 * leaves as f32 + 1.0);
    for run in verify_all(&mut read(target, &edges, Settings::new(0.5, 1e-5).unwrap())) {
        assert_close(&run.output.ranks[..2], &[1.0 - leaves as f32 * leaf, leaf]);
    }
}

fn an_empty_graph(target: &Target) {
    for run in verify_all(&mut generate(&target.module, "path:0", 1, Settings::default()).unwrap()) {
        assert!(run.output.ranks.is_empty());
        assert!(run.result("top").unwrap().is_null() && run.result("top_rank").unwrap().is_null());
    }
}

fn no_edges_or_no_damping_leave_the_ranks_even(target: &Target) {
    let no_edges = "%%MatrixMarket matrix coordinate pattern general\n300 300 0\n";
    let undamped = generate(&target.module, "star:299", 1, Settings::new(0.0, 1e-6).unwrap()).unwrap();
    for mut pagerank in [read(target, no_edges, Settings::default()), undamped] {
        for run in verify_all(&mut pagerank) {
            assert_close(&run.output.ranks, &[1.0 / 300.0; 300]);
            assert_eq!(run.output.rounds, 1);
        }
    }
}

/// Rank swings between vertices 1 and 2, and round k changes it by 2/3 · dampingᵏ.
const SWING: &str = "1 2\n2 1\n3 1\n";

fn the_tolerance_sets_the_rounds(target: &Target) {
    for (tolerance, rounds) in [(1.0, 1), (0.1, 3), (1e-3, 10)] {
        for run in verify_all(&mut read(target, SWING, Settings::new(0.5, tolerance).unwrap())) {
            assert_eq!(run.output.rounds, rounds, "{tolerance}");
        }
    }
}

fn ranks_that_do_not_settle_are_an_error(target: &Target) {
    let mut pagerank = read(target, SWING, Settings::new(0.999_999, 1e-6).unwrap());
    // The strategies share the limit, and on the CPU back end so many rounds of flat grids are slow.
    for &strategy in target.size(Pagerank::STRATEGIES, &[Strategy::Dynamic]) {
        let error = harness::verify(&mut pagerank, strategy).unwrap_err().to_string();
        assert!(error.contains("after 10000 rounds") && error.contains("lower the damping"), "{error}");
    }
}

fn the_check_finds_a_wrong_rank_or_round(target: &Target) {
    let mut pagerank = read(target, SWING, Settings::new(0.5, 1e-3).unwrap());
    let right = harness::verify(&mut pagerank, Strategy::Flat).unwrap().output;
    let complaint = |spoil: fn(&mut Ranks)| {
        let mut wrong = right.clone();
        spoil(&mut wrong);
        pagerank.check(&wrong).unwrap_err()
    };
    assert!(complaint(|wrong| wrong.ranks[2] *= 1.001).contains("the rank of vertex 3"));
    assert!(complaint(|wrong| wrong.ranks[0] = f32::NAN).contains("the rank of vertex 1"));
    assert!(complaint(|wrong| wrong.rounds -= 1).contains("it ended with round 9"));
    assert!(complaint(|wrong| wrong.rounds += 1).contains("settle in 10"));
}
