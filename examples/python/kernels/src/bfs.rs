//! Breadth-first search.

use dynpar_device::prelude::*;

const UNREACHED: u32 = u32::MAX;

/// Run it with one thread. All bits of `levels` must be set, and `frontier` needs room for every vertex.
#[kernel]
pub fn bfs(
    scope: Scope,
    offsets: Slice<u32>,
    targets: Slice<u32>,
    source: u32,
    levels: SliceMut<u32>,
    frontier: Worklist<u32>,
) {
    levels.set(source, 0);
    frontier.push(source);
    frontier.run_ranges(scope, move |level, vertex| {
        (offsets.get_or(vertex, 0)..offsets.get_or(vertex + 1, 0), move |edge| {
            // An edge that the graph lacks leads to no vertex, and fails the bounds check below.
            let target = targets.get_or(edge, u32::MAX);
            let seems_new = levels.get_cached_or(target, UNREACHED) == UNREACHED;
            move || {
                if seems_new && levels.at(target).fetch_min(level.index() + 1, Ordering::Relaxed) == UNREACHED
                {
                    level.push(target);
                }
            }
        })
    });
}
