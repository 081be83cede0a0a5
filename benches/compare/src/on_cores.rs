//! The recursions under rayon, on all the host's cores.

use std::time::Instant;

use dynpar_demos::uts::{Counts, Tree};
use dynpar_device::Reduction;
use dynpar_kernels::uts::{self, Node, Siblings};
use rayon::prelude::*;

use crate::results::{Case, Outcome, RAYON, Timing};
use crate::strategies::median_ms;

/// A thread's stack holds its path through the tree, and those of the tasks that it has taken meanwhile.
const STACK_BYTES: usize = 2 << 30;

/// Records the time of `run`, which must give `expected`.
pub fn measure<T: PartialEq + Send>(
    case: &mut Case,
    expected: T,
    run: impl Fn() -> T + Sync,
) -> anyhow::Result<()> {
    let (pool, mut is_right) = (rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build()?, true);
    let median_ms = median_ms(|| {
        let start = Instant::now();
        is_right &= pool.install(&run) == expected;
        Ok(start.elapsed())
    })?;
    let timed = Outcome::Timed(Timing { median_ms, child_grids: 0, work: 0 });
    case.record(RAYON, if is_right { timed } else { Outcome::Failed("the result is wrong".into()) });
    Ok(())
}

/// With a task for every call, as on the GPU.
pub fn fib(n: u32) -> u32 {
    if n < 2 {
        return n;
    }
    let (a, b) = rayon::join(|| fib(n - 1), || fib(n - 2));
    a + b
}

pub fn uts(tree: Tree) -> Counts {
    /// Leaves are counted in place, since a task costs more than a hash.
    fn below(tree: uts::Tree, children: impl Iterator<Item = Node>) -> Counts {
        let (mut leaves, mut parents) = (0, Vec::new());
        for theirs in children.map(|child| tree.children_of(child)) {
            if theirs.len() == 0 { leaves += 1 } else { parents.push(theirs) }
        }
        let merge = Siblings::combine;
        let subtrees = parents.into_par_iter().map(|theirs| below(tree, theirs)).reduce_with(merge);
        let all = subtrees.into_iter().fold(Counts { nodes: leaves, depth: 0, leaves }, merge);
        Counts { nodes: all.nodes + 1, depth: all.depth + 1, ..all }
    }
    let (tree, root) = tree.for_kernels();
    below(tree, tree.children_of(root))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn they_give_the_known_counts() {
        assert_eq!(fib(20), 6765);
        assert_eq!(uts(Tree::new(500, 0.2, 4, 11).unwrap()), Counts { nodes: 2637, depth: 19, leaves: 2102 });
    }
}
