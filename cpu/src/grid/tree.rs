//! CUDA's rules for when a grid may start, when it is complete, and when its slot is free.
//!
//! The tree is flat and is walked by loops, so its depth costs no stack.

use std::collections::VecDeque;
use std::mem::{replace, take};
use std::ops::Range;
use std::sync::Arc;

use super::Frontier;
use super::pool::HeldSlots;
use super::streams::Handles;
use crate::choices::{Choices, Permutation};
use crate::launch::GridRecord;
use crate::{Cause, Stream};

/// The most blocks that a worker takes at once.
const MAX_CLAIM: u64 = 64;

/// Names a grid. Nodes are reused, so the serial number tells whether `index` is still this grid's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct GridId {
    index: usize,
    serial: u64,
}

/// A grid that is not complete.
#[derive(Default)]
struct Node {
    /// 0 in a vacant node.
    serial: u64,
    /// Held until the grid may start.
    launch: Option<Arc<GridRecord>>,
    parent: Option<usize>,
    is_tail: bool,
    /// Incomplete grids before it in its stream.
    predecessors: u32,
    successors: Vec<usize>,
    /// Blocks that have not ended.
    blocks: u64,
    /// Incomplete children, but for the tail launches that have not started.
    children: u64,
    tails: VecDeque<usize>,
    holds_slot: bool,
    /// The slots of complete descendants. They stay taken until a tail launch that waited for them starts.
    spent_slots: u32,
    handles: Handles,
}

/// Some blocks of a grid that may run now.
#[derive(Clone)]
pub(crate) struct Claim {
    pub grid: GridId,
    pub launch: Arc<GridRecord>,
    /// `permutation` makes a block's index of each.
    pub turns: Range<u64>,
    pub permutation: Permutation,
}

/// One host launch and its descendants.
pub(crate) struct Tree {
    nodes: Vec<Node>,
    vacant: Vec<usize>,
    runnable: Vec<Claim>,
    serials: u64,
    slots: HeldSlots,
    choices: Choices,
}

impl Tree {
    pub fn new(root: GridRecord, slots: HeldSlots, choices: Choices) -> Self {
        let mut tree =
            Self { nodes: Vec::new(), vacant: Vec::new(), runnable: Vec::new(), serials: 0, slots, choices };
        let root = tree.insert(root, None);
        tree.start(root.index);
        tree
    }

    pub fn launch(
        &mut self,
        parent: GridId,
        launch: GridRecord,
        stream: Stream,
        block_stream: &mut Frontier,
    ) -> Result<(), Cause> {
        launch.check()?;
        if launch.parts.is_none() && !self.slots.take() {
            return Err(Cause::PoolOverflow { child: launch.name, limit: self.slots.limit });
        }
        let child = self.insert(launch, Some(parent.index));
        if stream == Stream::Tail {
            self.nodes[child.index].is_tail = true;
            self.nodes[parent.index].tails.push_back(child.index);
            return Ok(());
        }
        self.nodes[parent.index].children += 1;
        if stream != Stream::FireAndForget {
            for earlier in replace(self.handles(parent).stream(stream, block_stream)?, vec![child]) {
                if self.nodes[earlier.index].serial == earlier.serial {
                    self.nodes[earlier.index].successors.push(child.index);
                    self.nodes[child.index].predecessors += 1;
                }
            }
        }
        if self.nodes[child.index].predecessors == 0 {
            self.start(child.index);
        }
        Ok(())
    }

    pub fn handles(&mut self, grid: GridId) -> &mut Handles {
        &mut self.nodes[grid.index].handles
    }

    pub fn create_handle(&mut self, grid: GridId) -> u64 {
        self.serials += 1;
        let handle = self.serials;
        self.handles(grid).create(handle);
        handle
    }

    pub fn free_slots(&mut self) {
        self.slots.free_all();
    }

    pub fn has_work(&self) -> bool {
        !self.runnable.is_empty()
    }

    /// Takes blocks to run: one under a seed, and otherwise few enough that all `workers` get a share.
    pub fn claim(&mut self, workers: usize) -> Option<Claim> {
        let at = self.has_work().then(|| self.choices.index(self.runnable.len()))?;
        let rest = &mut self.runnable[at];
        let left = rest.turns.end - rest.turns.start;
        let count =
            if self.choices.is_shuffled() { 1 } else { (left / (8 * workers as u64)).clamp(1, MAX_CLAIM) };
        if count >= left {
            return Some(self.runnable.swap_remove(at));
        }
        let start = rest.turns.start;
        rest.turns.start += count;
        Some(Claim { turns: start..start + count, ..rest.clone() })
    }

    /// Notes that a claim's blocks have ended, and starts whatever waited for that.
    pub fn finish(&mut self, claim: &Claim) {
        let mut index = claim.grid.index;
        self.nodes[index].blocks -= claim.turns.end - claim.turns.start;
        loop {
            let node = &mut self.nodes[index];
            if node.blocks > 0 || node.children > 0 {
                return;
            }
            if let Some(tail) = node.tails.pop_front() {
                node.children = 1;
                // As seen on a GPU, a chain of tail launches reuses its slots: a link frees its own when
                // its last tail launch starts.
                let replaced = node.is_tail && node.tails.is_empty() && take(&mut node.holds_slot);
                self.slots.free(take(&mut node.spent_slots) + u32::from(replaced));
                return self.start(tail);
            }
            match self.complete(index) {
                Some(parent) => index = parent,
                None => return,
            }
        }
    }

    /// Removes a complete grid, and returns its parent.
    fn complete(&mut self, index: usize) -> Option<usize> {
        let node = take(&mut self.nodes[index]);
        self.vacant.push(index);
        for successor in node.successors {
            self.nodes[successor].predecessors -= 1;
            if self.nodes[successor].predecessors == 0 {
                self.start(successor);
            }
        }
        let parent = &mut self.nodes[node.parent?];
        parent.children -= 1;
        parent.spent_slots += node.spent_slots + u32::from(node.holds_slot);
        node.parent
    }

    fn insert(&mut self, launch: GridRecord, parent: Option<usize>) -> GridId {
        self.serials += 1;
        let index = self.vacant.pop().unwrap_or_else(|| {
            self.nodes.push(Node::default());
            self.nodes.len() - 1
        });
        let node = &mut self.nodes[index];
        node.serial = self.serials;
        node.blocks = launch.block_count();
        node.holds_slot = parent.is_some() && launch.parts.is_none();
        node.launch = Some(Arc::new(launch));
        node.parent = parent;
        GridId { index, serial: self.serials }
    }

    fn start(&mut self, index: usize) {
        let node = &mut self.nodes[index];
        self.runnable.push(Claim {
            grid: GridId { index, serial: node.serial },
            launch: node.launch.take().expect("a grid starts once"),
            turns: 0..node.blocks,
            permutation: self.choices.permutation(node.blocks),
        });
    }
}
