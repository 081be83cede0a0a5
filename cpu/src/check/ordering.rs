//! What orders running strands: barriers, ordered atomics and fences.

use std::cell::RefCell;
use std::mem::take;
use std::rc::Rc;
use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release};

use foldhash::HashMap;

use super::clock::Clock;
use super::node::Hold;
use super::strand::State;
use super::{Checker, with_strand};

/// Who waits at a barrier.
#[derive(Clone, Copy)]
pub enum Party {
    /// The lanes of this mask.
    Lanes(u32),
    /// The caller's block.
    Block,
    /// Its whole grid.
    Grid,
}

/// The clocks of those who have come to a barrier. It is found by its node and its mask until the first leaves.
pub(super) type Meetings = HashMap<(usize, u32), Rc<RefCell<Clock>>>;

/// What each atomic word passes on to whoever acquires it, by address.
pub(super) type Released = HashMap<usize, Clock>;

/// How far an ordering reaches. Each is an index.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// To the threads of the caller's block.
    Block,
    /// To all threads.
    Device,
}

/// For each reach, what a strand's relaxed writes pass on since its last fence, and what its next fence will acquire.
#[derive(Default)]
pub(super) struct Fences {
    releases: [Option<Clock>; 2],
    acquires: [Clock; 2],
}

/// What an atomic operation has done.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    /// It has read the word.
    Load,
    /// It has replaced it.
    Store,
    /// Both at once.
    Update,
}

/// A thread at a barrier. Once it is dropped, the thread follows all that its party did before they came.
pub struct Arrival {
    node: Hold,
    mask: u32,
    clock: Rc<RefCell<Clock>>,
}

impl Arrival {
    pub(super) fn new(party: Party) -> Option<Self> {
        with_strand(|checker, strand| {
            let (block, thread) = (strand.block.as_ref()?, strand.number());
            let (node, mask) = match party {
                Party::Lanes(mask) => (&block.warps[thread / 32], mask | 1 << (thread % 32)),
                Party::Block => (&block.family.node, u32::MAX),
                Party::Grid => (&block.grid.node, u32::MAX),
            };
            // Where all of a node's threads meet, one entry will stand for them.
            let own = if mask == u32::MAX { strand.clock.clone() } else { strand.passed_on(checker.tick()) };
            let clock = checker.meetings.entry((node.key(), mask)).or_default();
            clock.borrow_mut().join(&own);
            Some(Self { node: node.clone(), mask, clock: clock.clone() })
        })?
    }
}

impl Drop for Arrival {
    fn drop(&mut self) {
        with_strand(|checker, strand| {
            let key = (self.node.key(), self.mask);
            if checker.meetings.get(&key).is_some_and(|open| Rc::ptr_eq(open, &self.clock)) {
                checker.meetings.remove(&key);
                if self.mask == u32::MAX {
                    self.clock.replace_with(|clock| clock.with(&self.node, checker.tick()));
                }
            }
            strand.clock = self.clock.borrow().clone();
        });
    }
}

/// A fence, which acquires and releases.
pub fn fence(reach: Reach) {
    with_strand(|checker, strand| {
        let mut fences = strand.fences.take().unwrap_or_default();
        fences.acquires[..=reach as usize].iter_mut().for_each(|clock| strand.learn(&take(clock)));
        fences.releases[..=reach as usize].fill(Some(strand.passed_on(checker.tick())));
        strand.fences = Some(fences);
    });
}

impl Checker {
    /// Gives `visit` each table that an operation of this `reach` uses.
    fn tables(
        &mut self,
        strand: &mut State,
        reach: Reach,
        mut visit: impl FnMut(&mut State, Reach, &mut Released),
    ) {
        if let Some(block) = strand.block.clone() {
            visit(strand, Reach::Block, &mut block.shared.borrow_mut().released);
        }
        if reach == Reach::Device {
            visit(strand, Reach::Device, &mut self.released);
        }
    }

    /// The reading half of an atomic operation.
    pub(super) fn acquire(&mut self, strand: &mut State, address: usize, reach: Reach, order: Ordering) {
        self.tables(strand, reach, |strand, reach, released| match (released.get(&address), order) {
            (None, _) => {}
            (Some(clock), Relaxed | Release) => {
                strand.fences.get_or_insert_default().acquires[reach as usize].join(clock);
            }
            (Some(clock), _) => strand.learn(clock),
        });
    }

    /// The writing half. An update passes on what the word did before, and a store does not.
    pub(super) fn release(
        &mut self,
        strand: &mut State,
        address: usize,
        reach: Reach,
        operation: Operation,
        order: Ordering,
    ) {
        let own = (!matches!(order, Relaxed | Acquire)).then(|| strand.passed_on(self.tick()));
        self.tables(strand, reach, |strand, reach, released| {
            if operation == Operation::Store {
                released.remove(&address);
            }
            if let Some(clock) =
                own.as_ref().or_else(|| strand.fences.as_ref()?.releases[reach as usize].as_ref())
            {
                released.entry(address).or_default().join(clock);
            }
        });
    }
}
