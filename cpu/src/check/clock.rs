//! What a strand is ordered after.

use std::rc::{Rc, Weak};

use super::node::{Hold, Node};

/// One count for the whole launch, which rises whenever a strand passes on what it has done.
pub(super) type Time = u64;

/// For some nodes, the time up to which every access at or below that node is ordered before the clock's owner.
///
/// Thousands of strands have nearly the same clock. So it is a Patricia trie that never changes, and a union
/// passes over the parts that its operands share.
#[derive(Clone, Default)]
pub(super) struct Clock(Option<Rc<Trie>>);

/// Tells whether a clock is one that was seen before, and holds none of its nodes.
#[derive(Default)]
pub(super) struct Seen(Weak<Trie>);

enum Trie {
    Leaf(Hold, Time),
    /// The keys agree with `prefix` above `bit`, which chooses their half.
    Branch {
        prefix: usize,
        bit: usize,
        halves: [Rc<Trie>; 2],
    },
}

impl Clock {
    /// Whether an access at `node` and `time` is ordered before the owner.
    pub fn covers(&self, node: &Node, time: Time) -> bool {
        let Some(trie) = &self.0 else { return false };
        node.ancestors().any(|node| node.is_held() && trie.get(node.key()) >= Some(time))
    }

    #[must_use]
    pub fn with(&self, node: &Hold, time: Time) -> Self {
        let mut clock = Self(Some(Rc::new(Trie::Leaf(node.clone(), time))));
        clock.join(self);
        clock
    }

    /// False if `other` had nothing new.
    pub fn join(&mut self, other: &Self) -> bool {
        let joined = match (&self.0, &other.0) {
            (_, None) => return false,
            (None, Some(other)) => other.clone(),
            (Some(own), Some(other)) => union(own, other),
        };
        let address = Rc::as_ptr(&joined);
        self.0.replace(joined).is_none_or(|old| Rc::as_ptr(&old) != address)
    }

    pub fn seen(&self) -> Seen {
        Seen(self.0.as_ref().map_or_else(Weak::new, Rc::downgrade))
    }

    pub fn is(&self, seen: &Seen) -> bool {
        self.0.as_ref().is_some_and(|trie| Rc::as_ptr(trie) == seen.0.as_ptr())
    }
}

impl Trie {
    fn get(mut self: &Self, key: usize) -> Option<Time> {
        loop {
            match self {
                Self::Leaf(node, time) => return (node.key() == key).then_some(*time),
                Self::Branch { bit, halves, .. } => self = &halves[usize::from(key & bit != 0)],
            }
        }
    }

    fn prefix_and_bit(&self) -> (usize, usize) {
        match self {
            Self::Leaf(node, _) => (node.key(), 0),
            Self::Branch { prefix, bit, .. } => (*prefix, *bit),
        }
    }
}

fn above(key: usize, bit: usize) -> usize {
    key & !(bit | (bit - 1))
}

/// It is `a` itself if `b` adds nothing.
fn union(a: &Rc<Trie>, b: &Rc<Trie>) -> Rc<Trie> {
    if Rc::ptr_eq(a, b) {
        return a.clone();
    }
    let ((a_prefix, a_bit), (b_prefix, b_bit)) = (a.prefix_and_bit(), b.prefix_and_bit());
    let (prefix, bit, halves) = match (&**a, &**b) {
        _ if a_bit < b_bit => return union(b, a),
        (Trie::Leaf(_, first), Trie::Leaf(_, second)) if a_prefix == b_prefix => {
            return if first < second { b } else { a }.clone();
        }
        (Trie::Branch { halves: own, .. }, Trie::Branch { halves: other, .. })
            if (a_prefix, a_bit) == (b_prefix, b_bit) =>
        {
            (a_prefix, a_bit, [union(&own[0], &other[0]), union(&own[1], &other[1])])
        }
        (Trie::Branch { halves, .. }, _) if above(b_prefix, a_bit) == a_prefix => {
            let (mut halves, half) = (halves.clone(), usize::from(b_prefix & a_bit != 0));
            halves[half] = union(&halves[half], b);
            (a_prefix, a_bit, halves)
        }
        _ => {
            let bit = 1 << (a_prefix ^ b_prefix).ilog2();
            (above(a_prefix, bit), bit, if a_prefix & bit == 0 { [a, b] } else { [b, a] }.map(Rc::clone))
        }
    };
    let is_same = |trie: &&Rc<Trie>| match &***trie {
        Trie::Branch { halves: own, .. } => {
            Rc::ptr_eq(&own[0], &halves[0]) && Rc::ptr_eq(&own[1], &halves[1])
        }
        Trie::Leaf(..) => false,
    };
    [a, b].into_iter().find(is_same).cloned().unwrap_or_else(|| Rc::new(Trie::Branch { prefix, bit, halves }))
}

#[cfg(test)]
mod tests {
    use super::super::node::Label;
    use super::*;
    use crate::choices::Choices;

    #[test]
    fn clocks_agree_with_plain_vectors() {
        let nodes = Vec::from_iter((0..40).map(|_| Hold::new(None, Label::None)));
        let (mut clocks, mut choices) = (vec![(Clock::default(), [0; 40]); 8], Choices::new(Some(3)));
        for _ in 0..3000 {
            let (other, theirs) = clocks[choices.index(8)].clone();
            let (clock, times) = &mut clocks[choices.index(8)];
            let (node, time) = (choices.index(40), 1 + choices.index(500) as Time);
            (*clock, times[node]) = (clock.with(&nodes[node], time), times[node].max(time));
            let before = *times;
            *times = std::array::from_fn(|at| times[at].max(theirs[at]));
            assert_eq!(clock.join(&other), *times != before);
            for (node, &time) in nodes.iter().zip(&*times) {
                assert_eq!(
                    (clock.covers(node, time.max(1)), clock.covers(node, time + 1)),
                    (time > 0, false)
                );
            }
        }
    }
}
