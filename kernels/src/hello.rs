//! A binary tree of grids, each of which says where it stands.

use dynpar_device::prelude::*;
use dynpar_device::println;

/// Prints its place if `aloud`, then has two children do the same until `depth` is reached. Grids are
/// numbered as in a heap, from 1. The block's stream runs the children in order, so the lines form a tree.
#[kernel]
pub fn greet(scope: Scope, number: u32, depth: u32, aloud: bool) {
    const INDENT: &str = "                                        ";
    let indent = INDENT.get(..2 * scope.depth() as usize).unwrap_or(INDENT);
    if aloud {
        println!("{indent}grid {number} at depth {}", scope.depth());
    }
    if scope.depth() < depth {
        for child in 0..2 {
            launch!(scope, greet<<<1, 1, 0, BlockStream>>>(2 * number + child, depth, aloud));
        }
    }
}
