//! Quadtrees.

use dynpar_demos::harness::{self, Strategy, Workload};
use dynpar_demos::input::PointSpec;
use dynpar_demos::quadtree::{Node, Quadtree};
use libtest_mimic::Trial;

use crate::target::{Target, assert_poison_fails, shuffled_schedules, verify_all};

pub fn trials() -> Vec<Trial> {
    let mut trials = cases![
        by_hand,
        a_million_points,
        coincident_points,
        a_split_at_every_depth,
        counts_around_a_leaf_and_a_tile,
        extreme_coordinates,
        the_check_sees_a_wrong_tree,
    ];
    trials.push(shuffled_schedules("quadtree", |module, _| Ok(Quadtree::new(module, nested(3000, 6))?)));
    trials
}

fn generate(spread: &str, count: u32) -> Vec<[f32; 2]> {
    format!("{spread}:{count}").parse::<PointSpec>().unwrap().generate(1)
}

/// Half of the points are at the origin. The others lie in squares of `sizes` sizes, each half as wide as
/// the one before.
fn nested(half: u32, sizes: u32) -> Vec<[f32; 2]> {
    let shrink = |(point, nth): ([f32; 2], u32)| point.map(|along| along / (1 << (nth % sizes)) as f32);
    generate("uniform", half).into_iter().zip(0..).map(shrink).flat_map(|point| [point, [0.0; 2]]).collect()
}

fn upload(target: &Target, points: Vec<[f32; 2]>) -> Quadtree {
    Quadtree::new(&target.module, points).unwrap()
}

/// The lower left quadrant has 33 points and splits, the upper left is empty, and the upper right has 32.
fn by_hand(target: &Target) {
    let groups = [([8.0, 8.0], 32), ([1.0, 3.0], 13), ([5.0, 1.0], 1), ([0.0, 0.0], 20)];
    let points = groups.into_iter().flat_map(|(point, count)| vec![point; count]).collect();
    let leaves = [(0, 20, 2), (20, 13, 2), (33, 1, 1), (34, 32, 1)];
    for run in verify_all(&mut upload(target, points)) {
        assert_eq!(run.output.leaves, leaves.map(|(start, len, depth)| Node { start, len, depth }));
        assert_eq!(
            [0, 20, 33, 34].map(|at| run.output.points[at]),
            [[0.0, 0.0], [1.0, 3.0], [5.0, 1.0], [8.0, 8.0]]
        );
        assert_eq!(run.result("points").unwrap(), 66);
        assert_eq!(run.result("leaves").unwrap(), 4);
    }
}

fn a_million_points(target: &Target) {
    for spread in ["uniform", "clustered"] {
        let runs = verify_all(&mut upload(target, generate(spread, target.size(1_000_000, 6000))));
        let [flat, naive, dynamic] = [0, 1, 2].map(|nth| runs[nth].tally.child_grids);
        assert!(flat == 0 && naive > 50 && dynamic <= 13, "{flat}, {naive} and {dynamic} child grids");
    }
}

fn coincident_points(target: &Target) {
    for len in [33, target.size(1_000_000, 5000)] {
        for run in verify_all(&mut upload(target, generate("coincident", len))) {
            assert_eq!(run.output.leaves, [Node { start: 0, len, depth: 24 }]);
        }
    }
}

fn a_split_at_every_depth(target: &Target) {
    for run in verify_all(&mut upload(target, nested(target.size(500_000, 2500), 26))) {
        assert_eq!(run.result("depth").unwrap(), 24);
        assert!((8..=24).all(|depth| run.output.leaves.iter().any(|leaf| leaf.depth == depth)));
    }
}

fn counts_around_a_leaf_and_a_tile(target: &Target) {
    for count in [0, 1, 32, 33, 2048, 2049] {
        for run in verify_all(&mut upload(target, generate("uniform", count))) {
            assert_eq!(run.output.leaves.len() > 1, count > 32);
        }
    }
}

/// The square's side overflows an `f32` in the first case, and its inverse in the second.
fn extreme_coordinates(target: &Target) {
    for reach in [f32::MAX, 1e-36] {
        let points =
            generate("uniform", 100).into_iter().map(|point| point.map(|at| (2.0 * at - 1.0) * reach));
        for run in verify_all(&mut upload(target, points.collect())) {
            assert!(run.output.leaves.len() >= 4 && run.output.leaves.iter().all(|leaf| leaf.len <= 32));
        }
    }
}

fn the_check_sees_a_wrong_tree(target: &Target) {
    let mut quadtree = upload(target, generate("uniform", 200));
    let tree = harness::verify(&mut quadtree, Strategy::Dynamic).unwrap().output;
    let (mut deeper, mut swapped) = (tree.clone(), tree);
    deeper.leaves[1].depth += 1;
    swapped.points.swap(0, 199);
    assert!(quadtree.check(&deeper).unwrap_err().starts_with("leaf 1 is"));
    assert!(quadtree.check(&swapped).unwrap_err().starts_with("point "));
    assert_poison_fails(&mut quadtree);
}
