//! Breadth-first search and shortest paths.

use dynpar_demos::bfs::{Bfs, UNREACHED};
use dynpar_demos::harness::{self, Strategy, Workload};
use dynpar_demos::input::{Graph, GraphOptions, GraphSpec, read_graph};
use dynpar_demos::sssp::Sssp;
use libtest_mimic::Trial;

use crate::target::{Target, assert_poison_fails, on_both, shuffled_schedules, verify_all};

pub fn trials() -> Vec<Trial> {
    let mut trials = cases![
        by_hand,
        skewed_degrees,
        undirected_graphs,
        weights_of_any_scale,
        grid,
        bfs_on_a_star,
        sssp_on_a_star,
        sssp_on_a_path,
        empty_graph,
        single_vertex,
        the_checks_see_one_wrong_vertex,
        a_distance_that_overflows_fails_the_check,
    ];
    trials.push(shuffled_schedules("searches::bfs", |module, _| {
        let graph = undirected("rmat:7");
        Bfs::new(module, graph.clone(), graph.default_source())
    }));
    trials.push(shuffled_schedules("searches::sssp", |module, _| {
        Sssp::new(module, undirected("rmat:7"), Some(0))
    }));
    // A host loop takes seconds over a million levels, so these may as well run side by side.
    trials.extend(Strategy::ALL.iter().flat_map(|&strategy| {
        on_both(format!("searches::bfs_on_a_path::{strategy}"), move |target| bfs_on_a_path(target, strategy))
    }));
    trials
}

fn generate(spec: &str) -> Graph {
    spec.parse::<GraphSpec>().unwrap().graph(1, GraphOptions::default().weighted(true)).unwrap()
}

fn undirected(spec: &str) -> Graph {
    let options = GraphOptions::default().weighted(true).undirected(true);
    spec.parse::<GraphSpec>().unwrap().graph(1, options).unwrap()
}

fn parse(edges: &str) -> Graph {
    let file = tempfile::NamedTempFile::with_suffix(".edges").unwrap();
    std::fs::write(&file, edges).unwrap();
    read_graph(&file, GraphOptions::default().weighted(true)).unwrap()
}

fn bfs(target: &Target, graph: &Graph) -> Bfs {
    Bfs::new(&target.module, graph.clone(), graph.default_source()).unwrap()
}

fn sssp(target: &Target, graph: &Graph) -> Sssp {
    Sssp::new(&target.module, graph.clone(), graph.default_source()).unwrap()
}

/// The shortest path to 2 is not the one of fewest edges. There is a loop, a repeated edge, a cycle
/// that weighs nothing, and a vertex out of reach.
fn by_hand(target: &Target) {
    let graph = parse("0 0 1\n0 1 4\n0 1 1\n0 2 9\n1 2 0.5\n2 3 0\n3 2 0\n4 0 1\n");
    for run in verify_all(&mut bfs(target, &graph)) {
        assert_eq!(run.output, [0, 1, 1, 2, UNREACHED]);
        assert_eq!([run.result("reached").unwrap(), run.result("depth").unwrap()], [4, 2]);
    }
    for run in verify_all(&mut sssp(target, &graph)) {
        assert_eq!(run.output, [0.0, 1.0, 1.5, 1.5, f32::INFINITY]);
        assert_eq!(run.result("max_distance").unwrap(), 1.5);
    }
}

fn skewed_degrees(target: &Target) {
    let graph = generate(target.size("rmat:18", "rmat:9"));
    let runs = verify_all(&mut bfs(target, &graph));
    let is_reached_hub =
        |&vertex: &u32| runs[0].output[vertex as usize] != UNREACHED && graph.edges_of(vertex).len() > 32;
    let hubs = (0..graph.vertex_count()).filter(is_reached_hub).count() as u64;
    assert_eq!([0, 1, 2].map(|nth| runs[nth].tally.child_grids), [0, 0, hubs]);
    verify_all(&mut sssp(target, &graph));
}

/// These have levels that are pulled. With one edge turned, a graph must no longer be taken for undirected.
fn undirected_graphs(target: &Target) {
    for spec in target.size(["rmat:18", "uniform:17"], ["rmat:9", "uniform:8"]) {
        let graph = undirected(spec);
        for source in [graph.default_source(), Some(graph.vertex_count() - 1)] {
            let mut bfs = Bfs::new(&target.module, graph.clone(), source).unwrap();
            harness::verify(&mut bfs, Strategy::Dynamic).unwrap();
        }
    }
    let spokes: String = (1..40).map(|leaf| format!("0 {leaf} 1\n{leaf} 0 1\n").repeat(4)).collect();
    for run in verify_all(&mut bfs(target, &parse(&(spokes + "40 0 1\n")))) {
        assert_eq!(run.output[40], UNREACHED);
    }
}

/// The buckets' widths come from the weights, and must not matter to the result.
fn weights_of_any_scale(target: &Target) {
    let scales: [fn(f32) -> f32; 5] = [
        |_| 0.0,
        |weight| weight * 1e-42,
        |weight| weight * 1e36,
        |weight| weight.powi(40),
        |weight| 1.0 / weight.powi(3),
    ];
    for (spec, scale) in [target.size("rmat:14", "rmat:7"), "grid:12"]
        .into_iter()
        .flat_map(|spec| scales.map(|scale| (spec, scale)))
    {
        let mut graph = generate(spec);
        graph.weights.iter_mut().flatten().for_each(|weight| *weight = scale(*weight));
        harness::verify(&mut sssp(target, &graph), Strategy::Dynamic).unwrap();
    }
}

fn grid(target: &Target) {
    let side = target.size(700, 20);
    let graph = generate(&format!("grid:{side}"));
    for run in verify_all(&mut Bfs::new(&target.module, graph.clone(), Some(0)).unwrap()) {
        assert_eq!(run.result("depth").unwrap(), 2 * (side - 1));
    }
    verify_all(&mut sssp(target, &graph));
}

fn bfs_on_a_star(target: &Target) {
    let leaves = target.size(10_000_000, 5000);
    for run in verify_all(&mut bfs(target, &generate(&format!("star:{leaves}")))) {
        assert_eq!([run.result("reached").unwrap(), run.result("depth").unwrap()], [leaves + 1, 1]);
    }
}

fn sssp_on_a_star(target: &Target) {
    let graph = generate(target.size("star:10000000", "star:5000"));
    for run in verify_all(&mut sssp(target, &graph)) {
        assert!(Some(&run.output[1..]) == graph.weights.as_deref());
    }
}

fn bfs_on_a_path(target: &Target, strategy: Strategy) {
    let vertices = target.size(1_000_000, 300);
    let mut bfs = bfs(target, &generate(&format!("path:{vertices}")));
    // A timed run does not stop to read a report at each level.
    harness::time(&mut bfs, strategy).unwrap();
    assert!(bfs.output().unwrap().into_iter().eq(0..vertices));
}

fn sssp_on_a_path(target: &Target) {
    verify_all(&mut sssp(target, &generate(target.size("path:5000", "path:100"))));
    let vertices = target.size(1_000_000, 300);
    let mut sssp = sssp(target, &generate(&format!("path:{vertices}")));
    assert_eq!(harness::verify(&mut sssp, Strategy::Dynamic).unwrap().result("reached").unwrap(), vertices);
}

fn empty_graph(target: &Target) {
    let graph = generate("path:0");
    verify_all(&mut bfs(target, &graph)).iter().for_each(|run| assert_eq!(run.result("reached").unwrap(), 0));
    verify_all(&mut sssp(target, &graph))
        .iter()
        .for_each(|run| assert_eq!(run.result("reached").unwrap(), 0));
    assert!(Bfs::new(&target.module, graph, Some(0)).is_err());
}

fn single_vertex(target: &Target) {
    for graph in [generate("path:1"), parse("7 7 1\n")] {
        verify_all(&mut bfs(target, &graph)).iter().for_each(|run| assert_eq!(run.output, [0]));
        verify_all(&mut sssp(target, &graph)).iter().for_each(|run| assert_eq!(run.output, [0.0]));
    }
}

fn the_checks_see_one_wrong_vertex(target: &Target) {
    let graph = parse("10 20 1\n20 30 1\n");
    let (mut bfs, mut sssp) = (bfs(target, &graph), sssp(target, &graph));
    assert_eq!(bfs.check(&vec![0, 1, 1]).unwrap_err(), "the level of vertex 30 is 1, not 2");
    assert_eq!(sssp.check(&vec![0.0, 1.5, 2.0]).unwrap_err(), "the distance of vertex 20 is 1.5, not 1.0");
    assert_poison_fails(&mut bfs);
    assert_poison_fails(&mut sssp);
}

fn a_distance_that_overflows_fails_the_check(target: &Target) {
    let error =
        harness::verify(&mut sssp(target, &parse("1 2 3e38\n2 3 3e38\n")), Strategy::Dynamic).unwrap_err();
    assert!(error.to_string().contains("vertex 3 overflows"), "{error}");
}
