//! Work that can be waited for as a whole: a grid with its descendants, a stream, a loop, a level, a task's children.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use super::clock::{Clock, Time};
use super::node::{Hold, Label};

pub(super) struct Family {
    pub node: Hold,
    parent: Option<Rc<Family>>,
    /// What its members are ordered after, outside the family.
    known: RefCell<Clock>,
    /// The body that started all this work, if it was a body. It counts as a member.
    head: Option<Hold>,
    /// Inside a worklist's level: the family that the whole run belongs to.
    pub outside_run: Option<Rc<Family>>,
    /// Its tail launches, where those lie outside the run.
    late: OnceCell<Rc<Family>>,
}

impl Family {
    pub fn new(parent: Option<&Rc<Self>>, label: Label, known: Clock) -> Self {
        Self {
            node: Hold::new(parent.map(|parent| &parent.node), label),
            parent: parent.cloned(),
            known: RefCell::new(known),
            head: None,
            outside_run: None,
            late: OnceCell::new(),
        }
    }

    /// A family of work in the same grid, or in one of the scheduler's.
    pub fn part(self: &Rc<Self>, label: Label, known: Clock, head: Option<Hold>) -> Rc<Self> {
        let mut part = Self::new(Some(self), label, known);
        (part.head, part.outside_run) = (head, self.outside_run.clone());
        Rc::new(part)
    }

    /// The clock of whatever has waited until `time` for all its members.
    pub fn done(&self, time: Time) -> Clock {
        let clock = self.known.borrow().with(&self.node, time);
        self.head.iter().fold(clock, |clock, head| clock.with(head, time))
    }

    /// Notes that a member is now ordered after `clock`.
    pub fn learn(&self, clock: &Clock) {
        // A family that knew it already has told those above.
        _ = std::iter::successors(Some(self), |family| family.parent.as_deref())
            .all(|family| family.known.borrow_mut().join(clock));
    }

    /// The same for a clock that comes from inside the parent.
    pub fn learn_alone(&self, clock: &Clock) {
        self.known.borrow_mut().join(clock);
    }

    /// The family that its tail launches join. They run when nothing else in it does, so a chain of them needs no
    /// families of its own. But the next level does not wait for a task's.
    pub fn of_tails(self: &Rc<Self>) -> &Rc<Self> {
        let Some(outside) = &self.outside_run else { return self };
        self.late.get_or_init(|| Rc::new(Self::new(Some(outside), Label::None, Clock::default())))
    }
}

impl Drop for Family {
    /// As for a node.
    fn drop(&mut self) {
        // It is one of those above.
        self.outside_run = None;
        let mut parent = self.parent.take();
        while let Some(mut family) = parent.and_then(Rc::into_inner) {
            parent = family.parent.take();
        }
    }
}
