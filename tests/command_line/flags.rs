//! What is the same on any back end: the flags, the messages and the handling of files.

use std::fs::File;

use crate::binary::Folder;

pub const CASES: &[(&str, fn())] = crate::named![
    version_names_the_compiler,
    strategies_run_once_in_the_order_given,
    the_table_has_a_row_for_each_strategy,
    the_seed_picks_the_input,
    a_dash_reads_standard_input,
    with_no_gpu_auto_says_so_and_cuda_fails,
    mistakes_get_one_line,
    bad_values_name_their_flag,
    a_failed_check_writes_nothing,
    a_run_that_gives_up_fails_even_with_no_check,
    a_closed_pipe_is_no_error,
    every_demo_is_clean_under_the_checker,
    rounded_whole_numbers_get_a_warning,
];

fn version_names_the_compiler() {
    for demo in [
        "hello",
        "fanout",
        "spmv",
        "bfs",
        "sssp",
        "triangles",
        "pagerank",
        "mandelbrot",
        "quicksort",
        "quadtree",
        "bezier",
        "fib",
        "queens",
        "uts",
        "doctor",
    ] {
        let version = Folder::new().output(&format!("{demo} --version"));
        assert!(version.starts_with(demo) && version.contains(dynpar_demos::KERNELS.compiler()), "{version}");
    }
}

fn every_demo_is_clean_under_the_checker() {
    for line in [
        "hello",
        "fanout --launches 1200 --stream block",
        "spmv --generate rmat:9",
        "bfs --generate rmat:9 --undirected",
        "sssp --generate rmat:8",
        "triangles --generate rmat:6",
        "pagerank --generate rmat:6 --tolerance 0.01",
        "mandelbrot --size 300 --max-dwell 20",
        "quicksort --generate uniform:9000",
        "quadtree --generate clustered:5000",
        "bezier --curves 100",
        "fib --n 12",
        "queens --size 9",
        "uts --roots 50",
    ] {
        let output = Folder::new().output(&format!("{line} --strategy all --backend cpu-checked"));
        assert!(output.contains("CPU (checked)"), "{output}");
    }
}

fn rounded_whole_numbers_get_a_warning() {
    let folder = Folder::new();
    for (line, edges, warning) in [
        ("sssp --source 1", "1 2 16777215\n2 3 2\n", "distances from 16777216 on may be rounded"),
        ("sssp --source 2", "1 2 16777217\n2 3 2\n", "round 1 of its whole weights"),
        ("spmv", "1 2 16777217\n2 3 2\n", "round 1 of its whole numbers"),
    ] {
        folder.write("edges.txt", edges);
        let output =
            folder.command(&format!("{line} edges.txt --backend cpu --strategy all")).output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.success() && errors.lines().count() == 1 && errors.contains(warning),
            "{errors}"
        );
    }
    folder.write("edges.txt", "1 2 16777214\n2 3 1\n");
    assert_eq!(folder.json("sssp edges.txt --source 1 --backend cpu")[0]["max_distance"], 16_777_215.0);
}

fn strategies_run_once_in_the_order_given() {
    let ran = |flag: &str| -> Vec<_> {
        let rows = Folder::new().json(&format!("spmv --backend cpu --generate path:3{flag}"));
        rows.iter().map(|row| row["strategy"].clone()).collect()
    };
    assert_eq!(ran(""), ["dynamic"]);
    assert_eq!(ran(" --strategy naive,flat,naive"), ["naive", "flat"]);
    assert_eq!(ran(" --strategy all"), ["flat", "flat-warp", "naive", "dynamic"]);
}

fn the_table_has_a_row_for_each_strategy() {
    let table = Folder::new().output("bfs --backend cpu --generate star:40 --strategy flat,naive --repeat 2");
    let lines: Vec<Vec<_>> = table.lines().map(|line| line.split_whitespace().collect()).collect();
    assert!(table.starts_with("star:40 on CPU") && table.contains("median of 2 runs, checked"), "{table}");
    assert_eq!(lines[1].join(" "), "strategy ms vs flat child grids source reached depth");
    assert_eq!([lines[2][0], lines[2][2], lines[3][0]], ["flat", "1.00x", "naive"]);
    assert_eq!(lines[3][3..], ["1", "0", "41", "1"]);
}

fn the_seed_picks_the_input() {
    let line = "spmv --backend cpu --strategy flat --generate rmat:5 --seed";
    let [one, again, two] =
        [1, 1, 2].map(|seed| Folder::new().json(&format!("{line} {seed}"))[0]["y_norm"].clone());
    assert!(one == again && one != two);
}

fn a_dash_reads_standard_input() {
    let folder = Folder::new();
    folder.write("edges", "1 2\n2 3\n");
    let mut command = folder.command("bfs - --format edge-list --backend cpu --json");
    let output = command.stdin(File::open(folder.path("edges")).unwrap()).output().unwrap();
    assert_eq!(serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap()["depth"], 2);
}

fn with_no_gpu_auto_says_so_and_cuda_fails() {
    let run = |line| {
        let output = Folder::new().command(line).env("CUDA_VISIBLE_DEVICES", "-1").output().unwrap();
        let errors = String::from_utf8(output.stderr).unwrap();
        assert_eq!(errors.lines().count(), 1, "{errors}");
        (output.status.code(), errors)
    };
    let (status, note) = run("hello");
    assert!(status == Some(0) && note.contains("running on the CPU"), "{note}");
    for (status, error) in [run("hello --backend cuda"), run("doctor --backend cuda")] {
        assert!(status == Some(1) && error.contains("NVIDIA driver"), "{error}");
    }
}

fn mistakes_get_one_line() {
    let folder = Folder::new();
    folder.write("negative.csv", "1,2,1\n2,3,-4\n");
    for (line, message) in [
        ("spmv absent.mtx", "cannot open absent.mtx"),
        ("sssp negative.csv", "negative.csv:2"),
        ("bfs --generate path:3 --source 9", "no vertex `9`"),
        ("bfs --out absent/levels.csv", "cannot write absent/levels.csv"),
        ("bfs --out .", "cannot write ."),
        ("mandelbrot --strategy flat-warp", "choose flat, naive, dynamic or all"),
        ("mandelbrot --size 0", "from 1 to 65535"),
        ("mandelbrot --size 65536", "from 1 to 65535"),
        ("pagerank --damping 1", "at least 0 and below 1"),
        ("pagerank --damping -0.1", "at least 0 and below 1"),
        ("pagerank --damping nan", "at least 0 and below 1"),
        ("pagerank --tolerance 0", "above 0"),
        ("pagerank --tolerance -1e-6", "above 0"),
        ("pagerank --tolerance nan", "above 0"),
        ("pagerank --tolerance inf", "finite"),
        ("pagerank --tolerance 1e-12", "give at least 1e-7"),
        ("pagerank --strategy naive", "choose flat, flat-warp, dynamic or all"),
        ("hello --depth 64", "from 0 to 10"),
        ("fanout --launches 4294967295", "more than the limit"),
        ("fanout --launches 3000 --queue-capacity 10", "queue"),
    ] {
        let error = folder.error(&format!("{line} --backend cpu"));
        assert!(error.lines().count() == 1 && error.contains(message), "`{line}`: {error}");
    }
}

fn bad_values_name_their_flag() {
    for (line, flag) in [
        ("spmv --repeat 0", "--repeat"),
        ("spmv --generate rmat:99", "--generate"),
        ("spmv a.mtx --generate rmat:4", "--generate"),
        ("mandelbrot --view 1,0,0,1", "--view"),
        ("mandelbrot --view 0,1,0,nan", "--view"),
        ("fanout --chain tail --stream block", "--chain"),
    ] {
        let error = Folder::new().error(line);
        assert!(error.lines().next().unwrap().contains(flag), "`{line}`: {error}");
    }
}

fn a_failed_check_writes_nothing() {
    let folder = Folder::new();
    folder.write("huge.mtx", "%%MatrixMarket matrix coordinate real general\n1 2 1\n1 2 3e38\n");
    folder.write("y", "old");
    let line = "spmv huge.mtx --backend cpu --out y";
    assert!(folder.error(line).contains("fails its check: y[0] is inf"));
    assert_eq!(folder.read("y"), "old");
    assert_eq!(folder.json(&format!("{line} --no-check"))[0]["checked"], false);
    assert_eq!(folder.read("y"), "inf\n");
}

fn a_run_that_gives_up_fails_even_with_no_check() {
    let folder = Folder::new();
    folder.write("swing.txt", "1 2\n2 1\n3 1\n");
    let error = folder.error("pagerank swing.txt --damping 0.999999 --no-check --out ranks --backend cpu");
    assert!(error.lines().count() == 1 && error.contains("the ranks still change"), "{error}");
    assert!(!folder.path("ranks").exists());
}

fn a_closed_pipe_is_no_error() {
    for line in ["hello", "doctor", "bfs --generate path:3 --strategy all --json"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = Folder::new().command(&format!("{line} --backend cpu")).stdout(writer).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "`{line}`: {output:?}");
    }
}
