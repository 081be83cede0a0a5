//! Published graphs and matrices in the folder `DYNPAR_DATA_DIR`, against the values of SciPy and NetworkX.

use std::path::PathBuf;

use dynpar_demos::bfs::Bfs;
use dynpar_demos::input::{GraphOptions, read_graph, read_matrix};
use dynpar_demos::pagerank::{Pagerank, Settings};
use dynpar_demos::spmv::Spmv;
use dynpar_demos::sssp::Sssp;
use dynpar_demos::triangles::{Oriented, Triangles};
use libtest_mimic::Trial;

use crate::target::{Target, on_both, verify_all};

/// A file, a source in it, and how many vertices that reaches in how many hops.
type Search = (&'static str, &'static str, u32, u32);

const SEARCHES: [Search; 6] = [
    ("wiki-Vote.txt", "30", 2316, 5),
    ("email-Eu-core.csv", "0", 965, 4),
    ("power.graph", "1", 4941, 27),
    ("PGPgiantcompo.graph", "1", 10_680, 21),
    ("bcsstk13.mtx", "1", 2003, 11),
    ("cryg2500.mtx", "1", 2500, 97),
];

const NORMS: [(&str, f64); 2] = [("bcsstk13.mtx", 1.5846702e13), ("cryg2500.mtx", 6.5664983e4)];

const TRIANGLES: [(&str, u64); 3] =
    [("wiki-Vote.txt", 608_389), ("email-Eu-core.csv", 105_461), ("power.graph", 651)];

/// A file, its vertex of highest rank, and that rank.
type Top = (&'static str, &'static str, f64);

const TOPS: [Top; 3] = [
    ("wiki-Vote.txt", "4037", 0.00460717),
    ("email-Eu-core.csv", "1", 0.00998114),
    ("power.graph", "4459", 0.00121472),
];

pub fn trials() -> Vec<Trial> {
    let name = |workload, file| format!("real_files::{workload}::{file}");
    let searches = SEARCHES.into_iter().flat_map(|case| {
        [
            on_both(name("bfs", case.0), move |target| bfs(target, case)),
            on_both(name("sssp", case.0), move |target| sssp(target, case)),
        ]
    });
    let products = NORMS.map(|case| on_both(name("spmv", case.0), move |target| spmv(target, case)));
    let counts =
        TRIANGLES.map(|case| on_both(name("triangles", case.0), move |target| triangles(target, case)));
    let ranks = TOPS.map(|case| on_both(name("pagerank", case.0), move |target| pagerank(target, case)));
    let trials = searches.chain(products).chain(counts).chain(ranks).flatten();
    trials.map(|trial| if folder().is_none() { trial.with_ignored_flag(true) } else { trial }).collect()
}

fn folder() -> Option<PathBuf> {
    std::env::var_os("DYNPAR_DATA_DIR").map(PathBuf::from)
}

fn path(file: &str) -> PathBuf {
    folder().expect("DYNPAR_DATA_DIR is not set").join(file)
}

fn bfs(target: &Target, (file, source, reached, depth): Search) {
    let graph = read_graph(path(file), GraphOptions::default()).unwrap();
    let source = graph.vertex(source).unwrap();
    for run in verify_all(&mut Bfs::new(&target.module, graph, Some(source)).unwrap()) {
        assert_eq!([run.result("reached").unwrap(), run.result("depth").unwrap()], [reached, depth]);
    }
}

/// The matrices have negative entries, so every edge weighs 1, and the distances are the hops.
fn sssp(target: &Target, (file, source, reached, depth): Search) {
    let graph = read_graph(path(file), GraphOptions::default()).unwrap();
    let source = graph.vertex(source).unwrap();
    for run in verify_all(&mut Sssp::new(&target.module, graph, Some(source)).unwrap()) {
        assert_eq!(run.result("reached").unwrap(), reached);
        assert_eq!(run.result("max_distance").unwrap(), f64::from(depth));
    }
}

fn spmv(target: &Target, (file, norm): (&str, f64)) {
    for run in verify_all(&mut Spmv::new(&target.module, read_matrix(path(file), None).unwrap()).unwrap()) {
        let found = run.result("y_norm").unwrap().as_f64().unwrap();
        assert!((found / norm - 1.0).abs() < 1e-4, "{found} is not {norm}");
    }
}

fn pagerank(target: &Target, (file, top, rank): Top) {
    let graph = read_graph(path(file), GraphOptions::default()).unwrap();
    for run in verify_all(&mut Pagerank::new(&target.module, graph, Settings::default()).unwrap()) {
        assert_eq!(run.result("top").unwrap(), top);
        let found = run.result("top_rank").unwrap().as_f64().unwrap();
        assert!((found / rank - 1.0).abs() < 1e-4, "{found} is not {rank}");
    }
}

fn triangles(target: &Target, (file, count): (&str, u64)) {
    let graph = Oriented::new(&read_graph(path(file), GraphOptions::default()).unwrap());
    for run in verify_all(&mut Triangles::new(&target.module, graph).unwrap()) {
        assert_eq!(run.output, count);
    }
}
