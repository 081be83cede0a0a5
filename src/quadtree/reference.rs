//! The same tree by another way: sort the points along the Z curve, then cut the sorted list.

use dynpar_kernels::quadtree::{LEAF_POINTS, MAX_DEPTH, Node, Square};

use super::Leaves;
use crate::harness::expect_equal;

pub fn build(points: &[[f32; 2]], square: Square) -> Leaves {
    let mut coded: Vec<_> = points.iter().map(|&point| (z_code(point, square), point)).collect();
    coded.sort_unstable_by_key(|&(code, _)| code);
    let mut leaves = Vec::new();
    cut(&coded, 0, 0, &mut leaves);
    let mut points: Vec<_> = coded.into_iter().map(|(_, point)| point).collect();
    order_within(&leaves, &mut points);
    Leaves { points, leaves }
}

/// The first difference, other than in the order of a leaf's points.
pub fn compare(found: &Leaves, expected: &Leaves) -> Result<(), String> {
    expect_equal(&found.leaves, &expected.leaves, |at| format!("leaf {at}"))?;
    let mut points = found.points.clone();
    if points.len() == expected.points.len() {
        order_within(&found.leaves, &mut points);
    }
    expect_equal(&points, &expected.points, |at| format!("point {at}"))
}

/// The bits of the cell's row and column, taking turns.
fn z_code(point: [f32; 2], square: Square) -> u64 {
    let spread = |axis: usize| {
        let cell = (point[axis] / 2.0 - square.half_corner[axis]) * square.scale;
        let cell = (cell as u64).min((1 << MAX_DEPTH) - 1);
        (0..MAX_DEPTH).map(|bit| (cell >> bit & 1) << (2 * bit)).sum::<u64>()
    };
    spread(0) + 2 * spread(1)
}

fn cut(points: &[(u64, [f32; 2])], mut start: u32, depth: u32, leaves: &mut Vec<Node>) {
    let len = points.len() as u32;
    if len <= LEAF_POINTS || depth == MAX_DEPTH {
        return leaves.extend((len > 0).then_some(Node { start, len, depth }));
    }
    let finer_bits = 2 * (MAX_DEPTH - depth - 1);
    for child in points.chunk_by(|a, b| a.0 >> finer_bits == b.0 >> finer_bits) {
        cut(child, start, depth + 1, leaves);
        start += child.len() as u32;
    }
}

fn order_within(leaves: &[Node], points: &mut [[f32; 2]]) {
    for leaf in leaves {
        points[leaf.start as usize..][..leaf.len as usize]
            .sort_unstable_by_key(|point| point.map(f32::to_bits));
    }
}
