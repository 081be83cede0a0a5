//! What each demo prints and writes, on the back end that a case is given.

use std::io::Cursor;

use crate::binary::Folder;

type Case = fn(&str);

pub const CASES: &[(&str, Case)] = crate::named![
    hello, fanout, spmv, bfs, sssp, triangles, pagerank, mandelbrot, quicksort, quadtree, bezier, trees,
    doctor
];

const ROADS: &str = "from,to,km\nAlba,\"Bree, West\",1.5\n\"Bree, West\",Cobh,2\nAlba,Cobh,9\nDover,Alba,1\n";

fn hello(backend: &str) {
    let line = format!("hello --depth 1 --backend {backend}");
    let text = Folder::new().output(&line);
    assert!(text.starts_with("grid 1 at depth 0\n  grid 2 at depth 1\n  grid 3 at depth 1\n\n"), "{text}");
    assert_eq!(Folder::new().json(&line)[0]["child_grids"], 2);
}

fn fanout(backend: &str) {
    for shape in
        ["--stream fire-and-forget", "--stream block", "--stream named", "--chain tail", "--chain nested"]
    {
        let row = &Folder::new().json(&format!("fanout --launches 300 {shape} --backend {backend}"))[0];
        assert!(row["ran"] == 300 && row["child_grids"] == 300 && row["us_per_launch"].is_f64(), "{row}");
    }
}

fn spmv(backend: &str) {
    let folder = Folder::new();
    folder.write("a.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 3\n2 2 2\n");
    let rows = folder.json(&format!("spmv a.mtx --strategy all --out y --backend {backend}"));
    for row in &rows {
        assert!(row["backend"] == backend && row["median_ms"].is_f64() && row["y_norm"] == 5.0, "{row}");
        assert!(row["child_grids"] == 0 && row["input_bytes"] == 36, "{row}");
    }
    let allocated = |nth: usize| rows[nth]["scheduler_allocated_bytes"].as_u64().unwrap();
    assert!(allocated(0) == 0 && allocated(3) > rows[3]["scheduler_peak_bytes"].as_u64().unwrap());
    assert_eq!(folder.read("y"), "3.0\n4.0\n");
}

fn bfs(backend: &str) {
    let folder = Folder::new();
    folder.write("gaps.txt", "5 4000000000000\n4000000000000 70\n9 5\n");
    let line = format!("bfs gaps.txt --source 5 --out levels.csv --backend {backend}");
    let row = &folder.json(&line)[0];
    assert!(row["reached"] == 3 && row["depth"] == 2, "{row}");
    assert_eq!(folder.read("levels.csv"), "vertex,level\n5,0\n9,\n70,2\n4000000000000,1\n");
    assert_eq!(folder.json(&format!("{line} --undirected"))[0]["reached"], 4);
}

fn sssp(backend: &str) {
    let folder = Folder::new();
    folder.write("roads.csv", ROADS);
    let row = &folder.json(&format!("sssp roads.csv --out km.csv --backend {backend}"))[0];
    assert!(row["source"] == "Alba" && row["reached"] == 3 && row["max_distance"] == 3.5, "{row}");
    assert_eq!(folder.read("km.csv"), "vertex,distance\nAlba,0.0\n\"Bree, West\",1.5\nCobh,3.5\nDover,\n");
}

fn triangles(backend: &str) {
    let folder = Folder::new();
    folder.write("roads.csv", ROADS);
    let rows = folder.json(&format!("triangles roads.csv --strategy all --out count --backend {backend}"));
    assert!(rows.len() == 3 && rows.iter().all(|row| row["triangles"] == 1), "{rows:?}");
    assert_eq!(folder.read("count"), "1\n");
}

fn pagerank(backend: &str) {
    let folder = Folder::new();
    folder.write("roads.csv", ROADS);
    let line = format!("pagerank roads.csv --strategy all --out ranks.csv --backend {backend}");
    let rows = folder.json(&format!("{line} --damping 0.5 --tolerance 1"));
    assert_eq!(rows.len(), 3);
    for row in rows {
        assert!(row["rounds"] == 1 && row["top"] == "Cobh" && row["top_rank"] == 0.34375, "{row}");
    }
    let ranks = "vertex,rank\nAlba,0.28125\n\"Bree, West\",0.21875\nCobh,0.34375\nDover,0.15625\n";
    assert_eq!(folder.read("ranks.csv"), ranks);
    assert!(folder.json(&line).iter().all(|row| row["rounds"].as_u64() > Some(5) && row["top"] == "Cobh"));
}

/// The view's bottom left corner is in the set, and the rest of its corners are not.
fn mandelbrot(backend: &str) {
    let folder = Folder::new();
    let line =
        format!("mandelbrot --size 40 --max-dwell 30 --view -0.1,2,0,2 --out set.png --backend {backend}");
    assert_eq!(folder.json(&line)[0]["differing_pixels"], 0);
    let file = Cursor::new(std::fs::read(folder.path("set.png")).unwrap());
    let mut pixels = [[0; 3]; 40 * 40];
    let frame = png::Decoder::new(file).read_info().unwrap().next_frame(pixels.as_flattened_mut()).unwrap();
    assert_eq!((frame.width, frame.height), (40, 40));
    assert_eq!([0, 39, 39 * 40, 40 * 40 - 1].map(|at| pixels[at] == [0; 3]), [false, false, true, false]);
}

fn quicksort(backend: &str) {
    let folder = Folder::new();
    folder.write("keys.csv", "name,value\na,2.5\nb,-7\nc,1e3\n");
    assert_eq!(folder.json(&format!("quicksort keys.csv --out sorted --backend {backend}"))[0]["keys"], 3);
    assert_eq!(folder.read("sorted"), "-7\n2.5\n1000\n");
}

/// The root's top right corner belongs to a leaf, and its top left corner to none.
fn quadtree(backend: &str) {
    let folder = Folder::new();
    folder.write("points.csv", &"0,0\n4,4\n".repeat(20));
    let row = &folder.json(&format!("quadtree points.csv --out tree.png --backend {backend}"))[0];
    assert!(row["points"] == 40 && row["leaves"] == 2, "{row}");
    let pixels = drawing(&folder, "tree.png");
    assert_eq!([0, 2047].map(|at| pixels[at] == pixels[1]), [true, false]);
}

fn bezier(backend: &str) {
    let folder = Folder::new();
    let line = format!("bezier --curves 20 --tolerance 10 --out curves.png --backend {backend}");
    assert_eq!(folder.json(&line)[0]["vertices"], 40);
    let pixels = drawing(&folder, "curves.png");
    assert!(pixels.iter().filter(|&&pixel| pixel != pixels[0]).count() >= 20);
}

fn drawing(folder: &Folder, name: &str) -> Vec<[u8; 3]> {
    let file = Cursor::new(std::fs::read(folder.path(name)).unwrap());
    let mut pixels = vec![[0; 3]; 2048 * 2048];
    png::Decoder::new(file).read_info().unwrap().next_frame(pixels.as_flattened_mut()).unwrap();
    pixels
}

fn trees(backend: &str) {
    let json = |line: &str| Folder::new().json(&format!("{line} --strategy all --backend {backend}"));
    assert_eq!(json("fib --n 12")[0]["value"], 144);
    assert!(json("queens --size 8").iter().map(|row| &row["solutions"]).eq([92, 92].iter()));
    for row in json("uts --roots 500 --probability 0.2 --children 4 --seed 11") {
        assert!(row["nodes"] == 2637 && row["depth"] == 19 && row["leaves"] == 2102, "{row}");
    }
}

fn doctor(backend: &str) {
    let text = Folder::new().output(&format!("doctor --backend {backend}"));
    for expected in ["spmv::dynamic", "libcudadevrt.a", &format!("({backend} back end)"), "each ran once"] {
        assert!(text.contains(expected), "no `{expected}` in {text}");
    }
    assert_eq!(text.lines().filter(|line| line.ends_with(": right")).count(), 8, "{text}");
}
