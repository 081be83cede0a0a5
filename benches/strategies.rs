//! What a launch costs, and every workload in every strategy, on the device's clock.
//!
//! Benchmarks are named workload/strategy/input. With no GPU they run small on the CPU back end,
//! and their inputs start with `cpu-`; `DYNPAR_REQUIRE_GPU=1` makes that an error.

use std::cell::LazyCell;
use std::error::Error;
use std::fmt::Display;
use std::time::Duration;

use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput};
use dynpar::{Backend, Device, Module};
use dynpar_demos::KERNELS;
use dynpar_demos::bezier::{Bezier, DEFAULT_TOLERANCE};
use dynpar_demos::bfs::Bfs;
use dynpar_demos::fanout::{Chain, Fanout, Shape, Stream};
use dynpar_demos::fib::Fib;
use dynpar_demos::harness::{self, Result, Strategy, Workload};
use dynpar_demos::input::{Graph, GraphOptions, GraphSpec, KeySpec, Keys, PointSpec, generate_curves};
use dynpar_demos::mandelbrot::{Mandelbrot, Scene, View};
use dynpar_demos::pagerank::{Pagerank, Settings};
use dynpar_demos::quadtree::Quadtree;
use dynpar_demos::queens::Queens;
use dynpar_demos::quicksort::Quicksort;
use dynpar_demos::spmv::Spmv;
use dynpar_demos::sssp::Sssp;
use dynpar_demos::triangles::{Oriented, Triangles};
use dynpar_demos::uts::{Tree, Uts};

const SEED: u64 = 1;

struct Suite {
    criterion: Criterion,
    module: Module,
}

impl Suite {
    fn size<T>(&self, on_gpu: T, on_cpu: T) -> T {
        if self.module.device().backend() == Backend::Cpu { on_cpu } else { on_gpu }
    }

    /// Every strategy of a workload on one input.
    fn all<W: Workload>(
        &mut self,
        name: &str,
        input: impl Display,
        build: impl FnOnce(&Module) -> Result<W>,
    ) {
        let strategies: Vec<_> = W::STRATEGIES.iter().map(|&strategy| (strategy.name(), strategy)).collect();
        self.some(name, &strategies, input, None, build);
    }

    /// `build` runs only if the filter lets one of these through, and each is checked before it is timed.
    fn some<W: Workload>(
        &mut self,
        name: &str,
        strategies: &[(&str, Strategy)],
        input: impl Display,
        launches: Option<u32>,
        build: impl FnOnce(&Module) -> Result<W>,
    ) {
        let input = format!("{}{input}", self.size("", "cpu-"));
        let mut workload = LazyCell::new(|| or_exit(build(&self.module)));
        let mut group = self.criterion.benchmark_group(name);
        group.sampling_mode(SamplingMode::Flat);
        if let Some(launches) = launches {
            group.throughput(Throughput::Elements(launches.into()));
        }
        for &(label, strategy) in strategies {
            let mut is_checked = false;
            group.bench_function(BenchmarkId::new(label, &input), |bencher| {
                let workload = &mut *workload;
                if !std::mem::replace(&mut is_checked, true) {
                    or_exit(harness::verify(workload, strategy));
                }
                bencher
                    .iter_custom(|runs| (0..runs).map(|_| or_exit(harness::time(workload, strategy))).sum());
            });
        }
    }
}

fn or_exit<T>(result: Result<T, impl Error>) -> T {
    result.unwrap_or_else(|error| {
        eprintln!("error: {error}");
        std::process::exit(1)
    })
}

fn spmv(module: &Module, spec: &str) -> Result<Spmv> {
    Ok(Spmv::new(module, spec.parse::<GraphSpec>()?.matrix(SEED)?)?)
}

fn graph(spec: &str, weighted: bool) -> Result<(Option<u32>, Graph)> {
    let graph = spec.parse::<GraphSpec>()?.graph(SEED, GraphOptions::default().weighted(weighted))?;
    Ok((graph.default_source(), graph))
}

/// One launch gives the latency, over that of `none`; many give the throughput.
fn launches(suite: &mut Suite) {
    let cases = [
        (Shape::Chain(Chain::Tail), &[0][..]),
        (Shape::Wide(Stream::FireAndForget), &[1, suite.size(100_000, 2000)]),
        (Shape::Wide(Stream::Block), &[1, 512]),
        (Shape::Wide(Stream::Named), &[1, 512]),
        (Shape::Chain(Chain::Tail), &[1, 512]),
        (Shape::Chain(Chain::Nested), &[512]),
    ];
    for (shape, counts) in cases {
        for &count in counts {
            let label = if count == 0 { "none".to_owned() } else { shape.to_string() };
            let build = |module: &Module| Fanout::new(module, shape, count, None);
            suite.some("launch", &[(&label, Strategy::Dynamic)], count, (count > 1).then_some(count), build);
        }
    }
}

fn workloads(suite: &mut Suite) {
    let (rmat, uniform, grid) =
        suite.size(("rmat:20", "uniform:20", "grid:512"), ("rmat:8", "uniform:8", "grid:12"));
    for spec in [rmat, uniform] {
        suite.all("spmv", spec, |module| spmv(module, spec));
    }
    for spec in [rmat, grid] {
        suite.all("bfs", spec, |module| {
            graph(spec, false).and_then(|(source, graph)| Bfs::new(module, graph, source))
        });
    }
    suite.all("sssp", rmat, |module| {
        graph(rmat, true).and_then(|(source, graph)| Sssp::new(module, graph, source))
    });
    let small = suite.size("rmat:16", rmat);
    suite.all("triangles", small, |module| {
        Ok(Triangles::new(module, Oriented::new(&graph(small, false)?.1))?)
    });
    for spec in [suite.size("rmat:14", "rmat:5"), rmat] {
        suite.all("pagerank", spec, |module| {
            Ok(Pagerank::new(module, graph(spec, false)?.1, Settings::default())?)
        });
    }

    let (size, dwell) = suite.size((8192, 512), (128, 32));
    suite
        .all("mandelbrot", size, |module| Mandelbrot::new(module, Scene::new(View::default(), size, dwell)?));
    let keys = suite.size("uniform:16777216", "uniform:8192");
    suite.all("quicksort", keys, |module| {
        Ok(Quicksort::new(module, Keys::U32(keys.parse::<KeySpec>()?.generate(SEED)))?)
    });
    let points = suite.size("clustered:1048576", "clustered:2048");
    suite.all("quadtree", points, |module| {
        Ok(Quadtree::new(module, points.parse::<PointSpec>()?.generate(SEED))?)
    });
    let curves = suite.size(1 << 16, 100);
    suite.all("bezier", curves, |module| {
        Bezier::new(module, generate_curves(curves, SEED)?, DEFAULT_TOLERANCE)
    });
}

fn trees(suite: &mut Suite) {
    let (n, size, (name, tree)) =
        suite.size((35, 14, ("T3", Tree::T3)), (12, 7, ("small", or_exit(Tree::new(50, 0.2, 4, 11)))));
    suite.all("fib", n, |module| Fib::new(module, n));
    suite.all("queens", size, |module| Queens::new(module, size));
    suite.all("uts", name, |module| Ok(Uts::new(module, tree)?));
}

/// From even rows to a few huge ones, with as many entries: where `dynamic` overtakes the flat ways.
fn skew(suite: &mut Suite) {
    let strategies =
        [Strategy::Flat, Strategy::FlatWarp, Strategy::Dynamic].map(|strategy| (strategy.name(), strategy));
    for a in [0.25, 0.35, 0.45, 0.55, 0.65, 0.75] {
        let spec = format!("skew:{}:{a}", suite.size(20, 8));
        suite.some("spmv", &strategies, &spec, None, |module| spmv(module, &spec));
    }
}

fn main() {
    let needs_gpu = std::env::var_os("DYNPAR_REQUIRE_GPU").is_some_and(|value| value == "1");
    let device = or_exit(if needs_gpu { Device::cuda() } else { Device::auto() });
    let criterion = Criterion::default()
        .sample_size(10)
        .nresamples(2000)
        .warm_up_time(Duration::from_millis(50))
        .measurement_time(Duration::from_millis(300))
        .configure_from_args();
    let mut suite = Suite { criterion, module: or_exit(device.load(&KERNELS)) };
    launches(&mut suite);
    workloads(&mut suite);
    trees(&mut suite);
    skew(&mut suite);
    suite.criterion.final_summary();
}
