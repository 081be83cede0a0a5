//! Which inputs run, and against which peers.

use anyhow::{Result, bail};
use dynpar_demos::fanout::{Chain, Shape, Stream};
use dynpar_demos::harness::Strategy;
use dynpar_demos::uts::Tree;

use crate::results::Workload;

// The inputs that the targets speak of.
pub const RMAT_14: &str = "rmat:14";
pub const RMAT_18: &str = "rmat:18";
pub const RMAT_20: &str = "rmat:20";
pub const RMAT_22: &str = "rmat:22";
pub const UNDIRECTED_22: &str = "rmat:22-undirected";
pub const UNIFORM_22: &str = "uniform:22";
pub const GRID: &str = "grid:2048";
pub const GRID_1024: &str = "grid:1024";
pub const MATRICES: [&str; 7] = ["rmat:12", "rmat:16", RMAT_18, RMAT_20, RMAT_22, UNIFORM_22, GRID];
pub const PICTURE: &str = "16384², dwell 512";
pub const KEYS: &str = "uniform:2^24";
pub const POINTS: &str = "clustered:2^22";
pub const FIB_40: &str = "40";
pub const QUEENS_16: &str = "16";
pub const T3L: &str = "T3L";
pub const SCAN_26: &str = "2^26";
pub const ROUNDS: &str = "2000";
pub const TAIL_CHAIN: &str = "tail-chain:5000";
pub const MILLION: &str = "fire-and-forget:1000000";
pub const TEN_MILLION: &str = "fire-and-forget:10000000";

/// The smallest input of each demo that has a flat strategy.
pub const SMALLEST: [(Workload, &str); 10] = [
    (Workload::Spmv, "rmat:12"),
    (Workload::Bfs, "rmat:12"),
    (Workload::Sssp, RMAT_18),
    (Workload::Triangles, RMAT_14),
    (Workload::Pagerank, RMAT_14),
    (Workload::Mandelbrot, "512², dwell 64"),
    (Workload::Quicksort, "uniform:2^16"),
    (Workload::Quadtree, "clustered:2^12"),
    (Workload::Queens, "12"),
    (Workload::Uts, "T3"),
];

/// What follows a generator's name if each of its edges is to go both ways.
pub const UNDIRECTED: &str = "-undirected";

/// What a workload runs on.
#[derive(Clone, Copy, Debug)]
pub enum Source {
    /// The generator or the number that the entry's `input` names.
    Generator,
    Picture {
        size: u32,
        max_dwell: u32,
    },
    Launches(Shape, u32),
    Tree(Tree),
    /// This many values.
    Values(u32),
}

/// One workload on one input.
#[derive(Debug)]
pub struct Entry {
    pub workload: Workload,
    pub input: String,
    pub source: Source,
    runs_naive: bool,
    runs_flat_warp: bool,
    /// The peer's variants that are built without the device runtime, as a user would build them.
    pub plain: Vec<String>,
    /// Those that are linked with it.
    pub linked: Vec<String>,
}

impl Entry {
    fn new(workload: Workload, input: &str, plain: &[&str], linked: &[&str]) -> Self {
        let owned = |variants: &[&str]| variants.iter().copied().map(str::to_owned).collect();
        Self {
            workload,
            input: input.to_owned(),
            source: Source::Generator,
            runs_naive: linked.contains(&"textbook"),
            runs_flat_warp: true,
            plain: owned(plain),
            linked: owned(linked),
        }
    }

    pub fn runs(&self, strategy: Strategy) -> bool {
        match strategy {
            Strategy::Naive => self.runs_naive,
            Strategy::FlatWarp => self.runs_flat_warp,
            Strategy::Flat | Strategy::Dynamic => true,
        }
    }

    /// For a graph whose vertices have too few edges to be worth a warp.
    fn without_flat_warp(mut self) -> Self {
        self.plain.retain(|variant| variant != "flat-warp");
        Self { runs_flat_warp: false, ..self }
    }

    /// What `--inputs` calls it. A comma would end a name there.
    fn short_input(&self) -> &str {
        self.input.split_once(',').map_or(&self.input, |(start, _)| start)
    }

    pub fn skip_textbook(&mut self) {
        self.runs_naive = false;
        self.linked.retain(|variant| variant != "textbook");
    }
}

/// Keeps the entries of these inputs, or all if there are none.
pub fn keep_inputs(plan: &mut Vec<Entry>, inputs: &[String]) -> Result<()> {
    let mut known: Vec<_> = plan.iter().map(Entry::short_input).collect();
    if let Some(unknown) = inputs.iter().find(|input| !known.contains(&input.as_str())) {
        known.sort_unstable();
        known.dedup();
        bail!("no chosen workload has the input `{unknown}`; choose from {}", known.join(", "));
    }
    plan.retain(|entry| inputs.is_empty() || inputs.iter().any(|input| input == entry.short_input()));
    Ok(())
}

const TEXTBOOK: &[&str] = &["textbook"];

fn spmv(input: &str, linked: &[&str]) -> Entry {
    Entry::new(
        Workload::Spmv,
        input,
        &["flat", "flat-warp", "cusparse", "cusparse-preprocessed", "loads-alone"],
        linked,
    )
}

fn bfs(input: &str, linked: &[&str]) -> Entry {
    Entry::new(Workload::Bfs, input, &["flat", "flat-warp", "balanced"], linked)
}

fn sssp(input: &str, linked: &[&str]) -> Entry {
    Entry::new(Workload::Sssp, input, &["flat", "flat-warp"], linked)
}

fn triangles(input: &str) -> Entry {
    Entry::new(Workload::Triangles, input, &["flat", "flat-warp"], &[])
}

fn pagerank(input: &str) -> Entry {
    Entry::new(Workload::Pagerank, input, &["cusparse", "while-node"], &[])
}

fn scan(scale: u32) -> Entry {
    Entry {
        source: Source::Values(1 << scale),
        ..Entry::new(Workload::Scan, &format!("2^{scale}"), &["cub"], &[])
    }
}

fn empty_rounds(rounds: &str) -> Entry {
    Entry::new(Workload::Rounds, rounds, &["while-node"], &[])
}

fn mandelbrot(size: u32, max_dwell: u32, linked: &[&str]) -> Entry {
    let entry = Entry::new(Workload::Mandelbrot, &format!("{size}², dwell {max_dwell}"), &["flat"], linked);
    Entry { source: Source::Picture { size, max_dwell }, ..entry }
}

fn quicksort(input: &str, linked: &[&str]) -> Entry {
    Entry::new(Workload::Quicksort, input, &["cub", "cub-merge"], linked)
}

fn quadtree(input: &str, linked: &[&str]) -> Entry {
    Entry::new(Workload::Quadtree, input, &["flat"], linked)
}

fn fib(n: &str) -> Entry {
    Entry::new(Workload::Fib, n, &["stacks", "stacks-half"], &[])
}

fn queens(size: &str) -> Entry {
    Entry::new(Workload::Queens, size, &[], &[])
}

fn uts(name: &str, tree: Tree) -> Entry {
    Entry { source: Source::Tree(tree), ..Entry::new(Workload::Uts, name, &[], &[]) }
}

/// Graphs of 2 to the power of `scales` vertices, for each of the sweeps.
fn sweeps(scales: [u32; 3]) -> impl Iterator<Item = Entry> {
    Workload::SWEEPS.into_iter().zip(scales).flat_map(|(workload, scale)| {
        [0.25, 0.35, 0.45, 0.55, 0.65, 0.75]
            .map(|a| Entry::new(workload, &format!("skew:{scale}:{a}"), &[], &[]))
    })
}

fn launches(shape: Shape, count: u32, linked: &[&str]) -> Entry {
    let input = if count == 0 { "host launch".to_owned() } else { format!("{shape}:{count}") };
    Entry { source: Source::Launches(shape, count), ..Entry::new(Workload::Launch, &input, &[], linked) }
}

/// The launches that C++ can make in the same way, within the default pending limit.
fn within_limit(tail_links: u32) -> [Entry; 6] {
    let shapes = [
        (Shape::Chain(Chain::Tail), 0),
        (Shape::Chain(Chain::Tail), tail_links),
        (Shape::Chain(Chain::Nested), 100),
        (Shape::Wide(Stream::FireAndForget), 512),
        (Shape::Wide(Stream::Block), 512),
        (Shape::Wide(Stream::Named), 512),
    ];
    shapes.map(|(shape, count)| launches(shape, count, &[&shape.to_string()]))
}

/// Everything that runs, in order.
pub fn entries(is_cpu: bool) -> Vec<Entry> {
    if is_cpu { small() } else { full() }
}

fn full() -> Vec<Entry> {
    let controls = &["queue-tail", "queue-host", "textbook"];
    let mut entries = vec![
        spmv("rmat:12", &[]),
        spmv("rmat:16", &[]),
        spmv(RMAT_18, &[]),
        spmv(RMAT_20, controls),
        spmv("rmat:21", &[]),
        spmv(RMAT_22, controls),
        spmv(UNIFORM_22, &[]),
        spmv(GRID, &[]),
        bfs("rmat:12", &[]),
        bfs(RMAT_18, &[]),
        bfs("rmat:21", &[]),
        bfs(RMAT_22, TEXTBOOK),
        bfs(UNDIRECTED_22, &[]),
        bfs(GRID_1024, &[]).without_flat_warp(),
        bfs(GRID, &[]),
        bfs("path:20000", &[]).without_flat_warp(),
        sssp(RMAT_18, &[]),
        sssp("rmat:21", &[]),
        sssp(RMAT_22, TEXTBOOK),
        sssp(GRID_1024, &[]).without_flat_warp(),
        triangles(RMAT_14),
        triangles(RMAT_18),
        triangles("rmat:20"),
        triangles("uniform:20"),
        pagerank(RMAT_14),
        pagerank(RMAT_18),
        pagerank(RMAT_22),
        mandelbrot(512, 64, &[]),
        mandelbrot(16384, 512, TEXTBOOK),
        mandelbrot(8192, 4096, TEXTBOOK),
        quicksort("uniform:2^16", &[]),
        quicksort(KEYS, TEXTBOOK),
        quadtree("clustered:2^12", &[]),
        quadtree(POINTS, TEXTBOOK),
        quadtree("uniform:2^22", TEXTBOOK),
        fib("20"),
        fib(FIB_40),
        queens("12"),
        queens(QUEENS_16),
        uts("T3", Tree::T3),
        uts(T3L, Tree::T3L),
        scan(20),
        scan(26),
        empty_rounds(ROUNDS),
    ];
    entries.extend(sweeps([20, 20, 17]));
    entries.extend(within_limit(5000));
    let wide = Shape::Wide(Stream::FireAndForget);
    entries.extend([launches(wide, 1_000_000, &["batched"]), launches(wide, 10_000_000, &[])]);
    entries
}

fn small() -> Vec<Entry> {
    let mut entries = vec![
        spmv("rmat:10", TEXTBOOK),
        spmv("uniform:10", &[]),
        bfs("rmat:10", TEXTBOOK),
        bfs("rmat:8-undirected", &[]),
        bfs("grid:32", &[]).without_flat_warp(),
        sssp("rmat:10", TEXTBOOK),
        triangles("rmat:7"),
        pagerank("rmat:7"),
        mandelbrot(256, 64, TEXTBOOK),
        quicksort("uniform:2^14", TEXTBOOK),
        quadtree("clustered:2^12", TEXTBOOK),
        fib("15"),
        queens("9"),
        scan(12),
        empty_rounds("10"),
    ];
    entries.extend(Tree::new(500, 0.2, 4, 11).map(|tree| uts("small", tree)));
    entries.extend(sweeps([10, 8, 6]));
    entries.extend(within_limit(100));
    entries
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(inputs: &[&str]) -> Result<Vec<Workload>> {
        let mut plan = full();
        keep_inputs(&mut plan, &Vec::from_iter(inputs.iter().map(|&input| input.to_owned())))?;
        Ok(plan.iter().map(|entry| entry.workload).collect())
    }

    #[test]
    fn inputs_choose_entries_by_their_whole_name() {
        assert_eq!(kept(&[]).unwrap().len(), full().len());
        assert_eq!(
            kept(&[GRID_1024, "512²"]).unwrap(),
            [Workload::Bfs, Workload::Sssp, Workload::Mandelbrot]
        );
        let error = kept(&[RMAT_14, "rmat:1"]).unwrap_err().to_string();
        assert!(error.contains("`rmat:1`") && error.contains(UNDIRECTED_22), "{error}");
    }

    #[test]
    fn flat_warp_is_left_out_in_both_languages() {
        let entry = bfs(GRID_1024, &[]).without_flat_warp();
        assert_eq!([Strategy::Flat, Strategy::FlatWarp].map(|strategy| entry.runs(strategy)), [true, false]);
        assert_eq!(entry.plain, ["flat", "balanced"]);
    }
}
