//! The tree that says who made an access: a strand, inside its block or loop, inside its grid.

use std::cell::Cell;
use std::ops::Deref;
use std::rc::Rc;

use super::report::{Group, Member};

pub(super) struct Node {
    parent: Option<Rc<Node>>,
    holds: Cell<u32>,
    pub label: Label,
}

/// What a report says of a node.
pub(super) enum Label {
    None,
    Strand(Member),
    Group(Box<Group>),
}

/// The right to name a node in a clock, which each clock that names it has too. A node with no holds left can
/// only be covered through its ancestors.
pub(super) struct Hold(Rc<Node>);

impl Node {
    pub fn key(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    pub fn is_held(&self) -> bool {
        self.holds.get() > 0
    }

    /// It begins with the node itself.
    pub fn ancestors(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |node| node.parent.as_deref())
    }

    /// No clock, now or later, tells apart two nodes for which this is the same.
    pub fn nearest_held(&self) -> usize {
        self.ancestors().find(|node| node.is_held()).map_or(0, Self::key)
    }

    pub fn group(&self) -> Option<&Group> {
        if let Label::Group(group) = &self.label { Some(group) } else { None }
    }
}

impl Drop for Node {
    /// A recursion's tree is too deep to drop by recursion.
    fn drop(&mut self) {
        let mut parent = self.parent.take();
        while let Some(mut node) = parent.and_then(Rc::into_inner) {
            parent = node.parent.take();
        }
    }
}

impl Hold {
    pub fn new(parent: Option<&Self>, label: Label) -> Self {
        Self(Rc::new(Node { parent: parent.map(Self::node), holds: Cell::new(1), label }))
    }

    pub fn node(&self) -> Rc<Node> {
        self.0.clone()
    }
}

impl Deref for Hold {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.0
    }
}

impl Clone for Hold {
    fn clone(&self) -> Self {
        self.holds.update(|holds| holds + 1);
        Self(self.0.clone())
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.holds.update(|holds| holds - 1);
    }
}
