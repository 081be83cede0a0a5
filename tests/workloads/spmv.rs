//! The product of a matrix and a vector.

use dynpar_demos::harness::{self, Strategy, Workload};
use dynpar_demos::input::{Csr, GraphSpec, read_matrix};
use dynpar_demos::spmv::Spmv;
use libtest_mimic::Trial;

use crate::target::{Target, assert_poison_fails, verify_all};

pub fn trials() -> Vec<Trial> {
    cases![by_hand, skewed_rows, even_rows, one_huge_row, next_to_nothing, the_check_sees_a_lost_term]
}

fn generate(spec: &str) -> Csr {
    spec.parse::<GraphSpec>().unwrap().matrix(1).unwrap()
}

fn upload(target: &Target, spec: &str) -> Spmv {
    Spmv::new(&target.module, generate(spec)).unwrap()
}

/// It is not square, has an empty row, and is wide enough for x to start over.
fn by_hand(target: &Target) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let text = "%%MatrixMarket matrix coordinate real general\n3 9 4\n1 1 1\n1 2 1\n3 7 -1\n3 9 1.5\n";
    std::fs::write(&file, text).unwrap();
    for run in verify_all(&mut Spmv::new(&target.module, read_matrix(&file, None).unwrap()).unwrap()) {
        assert_eq!(run.output, [3.0, 0.0, -4.0]);
        assert_eq!(run.result("y_norm").unwrap(), 5.0);
    }
}

fn skewed_rows(target: &Target) {
    let matrix = generate(target.size("rmat:18", "skew:9:0.7"));
    let long_rows = (0..matrix.rows).filter(|&row| matrix.entries_of(row).len() > 32).count() as u64;
    let runs = verify_all(&mut Spmv::new(&target.module, matrix).unwrap());
    let child_grids: Vec<_> = runs.iter().map(|run| run.tally.child_grids).collect();
    assert_eq!(child_grids[..3], [0, 0, long_rows]);
    assert!(child_grids[3] <= 1, "the long rows of `dynamic` share one grid: {child_grids:?}");
}

fn even_rows(target: &Target) {
    for spec in target.size(["uniform:18", "grid:500", "path:1000000"], ["uniform:8", "grid:15", "path:300"])
    {
        verify_all(&mut upload(target, spec));
    }
}

fn one_huge_row(target: &Target) {
    verify_all(&mut upload(target, target.size("star:10000000", "star:3000")));
}

fn next_to_nothing(target: &Target) {
    for (spec, y) in [("path:0", &[][..]), ("path:1", &[0.0])] {
        for run in verify_all(&mut upload(target, spec)) {
            assert_eq!(run.output, y);
            assert_eq!(run.result("y_norm").unwrap(), 0.0);
        }
    }
}

fn the_check_sees_a_lost_term(target: &Target) {
    let mut spmv = upload(target, "star:1000");
    let mut y = harness::verify(&mut spmv, Strategy::Flat).unwrap().output;
    y[0] -= 1.0;
    assert!(spmv.check(&y).unwrap_err().starts_with("y[0] is"));
    assert_poison_fails(&mut spmv);
}
