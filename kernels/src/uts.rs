//! Unbalanced Tree Search: measures a tree whose shape is known only by walking it.
//!
//! A node is a SHA-1 digest, of its parent's and of its number among the parent's children. The digest also
//! decides whether the node has children.

use bytemuck::{Pod, Zeroable};
use dynpar_device::Reduction;
use dynpar_device::prelude::*;

use crate::tree::Frontier;

/// A binomial tree.
#[derive(Clone, Copy, Debug, KernelArg)]
#[repr(C)]
pub struct Tree {
    /// The root's children.
    pub roots: u32,
    /// Those of any other node that has some.
    pub children: u32,
    /// A node has children if the low 31 bits of its digest are below this.
    pub threshold: u32,
}

/// A node whose digest has yet to be worked out.
#[derive(Clone, Copy, Debug, Pod, Zeroable, KernelArg)]
#[repr(C)]
pub struct Node {
    parent: [u32; 5],
    /// The root has `u32::MAX`, and its seed for a parent.
    nth: u32,
}

/// The size of a subtree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable, KernelArg)]
#[repr(C)]
pub struct Counts {
    /// Its nodes, leaves included.
    pub nodes: u64,
    /// The edges on its longest way down.
    pub depth: u64,
    /// Its nodes with no children.
    pub leaves: u64,
}

/// Combines the sizes of subtrees that lie side by side.
#[derive(Clone, Copy, Debug)]
pub struct Siblings;

impl Reduction<Counts> for Siblings {
    const IDENTITY: Counts = Counts { nodes: 0, depth: 0, leaves: 0 };

    #[inline(always)]
    fn combine(a: Counts, b: Counts) -> Counts {
        Counts { nodes: a.nodes + b.nodes, depth: a.depth.max(b.depth), leaves: a.leaves + b.leaves }
    }
}

impl Node {
    /// The root of the tree with this seed.
    pub fn root(seed: u32) -> Self {
        Self { parent: [0, 0, 0, 0, seed], nth: u32::MAX }
    }

    /// The inner loop of every strategy. The message fits one block, so it is padded here.
    #[inline(always)]
    fn digest(self) -> [u32; 5] {
        const END: u32 = 1 << 31;
        let mut words = [0; 16];
        words[..5].copy_from_slice(&self.parent);
        (words[5], words[6], words[15]) =
            if self.nth == u32::MAX { (END, 0, 160) } else { (self.nth, END, 192) };
        let mut state = [0x6745_2301, 0xefcd_ab89, 0x98ba_dcfe, 0x1032_5476, 0xc3d2_e1f0];
        sha1::compress(&mut state, &[bytemuck::cast::<_, [u8; 64]>(words.map(u32::to_be)).into()]);
        state
    }
}

impl Tree {
    /// The children of `node`.
    #[inline(always)]
    pub fn children_of(self, node: Node) -> impl ExactSizeIterator<Item = Node> + Send + use<> {
        let parent = node.digest();
        let count = match node.nth {
            u32::MAX => self.roots,
            _ if parent[4] & (u32::MAX >> 1) < self.threshold => self.children,
            _ => 0,
        };
        (0..count).map(move |nth| Node { parent, nth })
    }
}

/// A thread for each node of one level. It counts the leaves.
#[kernel]
pub fn flat(tree: Tree, level: Frontier<Node>) {
    let children = level.node().map(|node| tree.children_of(node));
    let count = children.as_ref().map(|children| children.len() as u32);
    level.finish((count == Some(0)).into(), count.unwrap_or(0), children.into_iter().flatten());
}

/// One thread starts the recursion, with a task for each node.
#[kernel]
pub fn dynamic(scope: Scope, tree: Tree, root: Node, out: SliceMut<Counts>) {
    let measure = async move |tasks: Tasks<Node, Counts>, node| {
        let below = tasks.reduce(tree.children_of(node), Siblings).await;
        let is_leaf = u64::from(below.nodes == 0);
        Counts { nodes: below.nodes + 1, depth: below.depth + 1 - is_leaf, leaves: below.leaves + is_leaf }
    };
    scope.recurse(root, measure, move |counts| out.set(0, counts));
}
