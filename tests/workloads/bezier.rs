//! Bézier curves.

use dynpar_demos::bezier::{Bezier, DEFAULT_TOLERANCE};
use dynpar_demos::harness::{self, Strategy, Workload};
use dynpar_demos::input::generate_curves;
use libtest_mimic::Trial;

use crate::target::{Target, assert_poison_fails, shuffled_schedules, verify_all};

const ARCH: [[f32; 2]; 3] = [[0.0, 0.0], [0.5, 1.0], [1.0, 0.0]];

pub fn trials() -> Vec<Trial> {
    let mut trials = cases![by_hand, many_curves, the_finest_curve, no_curves, the_check_sees_a_moved_vertex];
    trials.push(shuffled_schedules("bezier", |module, seed| {
        Bezier::new(module, generate_curves(300, seed)?, 1e-7)
    }));
    trials
}

/// The arch is 1/2 above its chord, and 1/8 above the chords of its halves.
fn by_hand(target: &Target) {
    let straight = [[0.0, 0.0], [0.25, 0.5], [0.5, 1.0]];
    for run in verify_all(&mut Bezier::new(&target.module, vec![ARCH, straight], 0.2).unwrap()) {
        assert_eq!(run.output.of(0), [[0.0, 0.0], [0.5, 0.5], [1.0, 0.0]]);
        assert_eq!(run.output.of(1), [[0.0, 0.0], [0.5, 1.0]]);
        assert_eq!(run.result("vertices").unwrap(), 5);
    }
}

fn many_curves(target: &Target) {
    let curves = generate_curves(target.size(50_000, 600), 1).unwrap();
    let runs = verify_all(&mut Bezier::new(&target.module, curves, DEFAULT_TOLERANCE).unwrap());
    let long = runs[0].output.spans.iter().filter(|[start, end]| end - start > 32).count() as u64;
    let ends = std::iter::once(0).chain(runs[2].output.spans.iter().map(|&[_, end]| end));
    assert!(
        ends.zip(&runs[2].output.spans).all(|(end, &[start, _])| end == start),
        "the curves are out of order"
    );
    let child_grids = [0, 1, 2].map(|nth| runs[nth].tally.child_grids);
    assert!(matches!(child_grids, [0, naive, 1] if naive == long), "{child_grids:?} for {long} long curves");
}

fn the_finest_curve(target: &Target) {
    for run in verify_all(&mut Bezier::new(&target.module, vec![ARCH], 1e-30).unwrap()) {
        assert_eq!(run.result("vertices").unwrap(), 65_537);
    }
    for tolerance in [0.0, -1.0, f32::NAN] {
        let error = Bezier::new(&target.module, vec![ARCH], tolerance).unwrap_err();
        assert!(error.to_string().contains("above 0"), "{error}");
    }
}

fn no_curves(target: &Target) {
    for run in verify_all(&mut Bezier::new(&target.module, Vec::new(), DEFAULT_TOLERANCE).unwrap()) {
        assert_eq!(run.result("vertices").unwrap(), 0);
    }
}

fn the_check_sees_a_moved_vertex(target: &Target) {
    let mut bezier = Bezier::new(&target.module, vec![ARCH], 1e-3).unwrap();
    let mut lines = harness::verify(&mut bezier, Strategy::Dynamic).unwrap().output;
    lines.vertices[3][1] += 1e-4;
    assert!(bezier.check(&lines).unwrap_err().starts_with("vertex 3 of curve 0"));
    assert_poison_fails(&mut bezier);
}
