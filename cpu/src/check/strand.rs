//! One sequence of a user's code, whichever threads run it.

use std::cell::OnceCell;
use std::mem::swap;
use std::panic::Location;
use std::rc::Rc;

use super::clock::{Clock, Time};
use super::family::Family;
use super::grids::{Block, Stream};
use super::node::{Hold, Label};
use super::ordering::Fences;
use super::report::{self, Caller, Member, Place};
use super::{Checker, Token, with};
use crate::thread::{Assumed, Role};

/// A strand that is not running: a thread, an index of a loop or a step, a task, or a last closure.
/// It is empty where nothing is checked.
#[derive(Default)]
pub struct Strand(Option<Box<State>>);

/// A strand while it runs. It ends when this is dropped.
#[must_use]
pub struct Running {
    outer: Strand,
    token: Token,
    _role: Assumed,
}

pub(super) struct State {
    group: Rc<Family>,
    member: Member,
    pub clock: Clock,
    /// None in a body.
    pub block: Option<Rc<Block>>,
    /// Many strands need none of these.
    node: OnceCell<Hold>,
    own_work: OnceCell<Rc<Family>>,
    pub own_stream: OnceCell<Rc<Stream>>,
    pub fences: Option<Box<Fences>>,
    pub allows_races: bool,
    /// The user's line for the next access, which the library makes for it.
    pub blamed: Option<&'static Location<'static>>,
}

impl Strand {
    pub(super) fn new(group: Rc<Family>, member: Member, clock: Clock, block: Option<Rc<Block>>) -> Self {
        let (node, own_work, own_stream) = Default::default();
        let (fences, allows_races) = (None, false);
        Self(Some(Box::new(State {
            group,
            member,
            clock,
            block,
            node,
            own_work,
            own_stream,
            fences,
            allows_races,
            blamed: None,
        })))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Lets it run a user's code, until the result is dropped or [left](Running::leave).
    #[inline]
    pub fn enter(mut self, role: Role) -> Running {
        self.trade_places();
        Running { outer: self, token: Token::NONE, _role: role.assume() }
    }

    /// The same for a strand that was [kept](Running::keep).
    #[inline]
    pub fn resume(token: Token, role: Role) -> Running {
        let mut running = Self(with(|checker| checker.kept.remove(token)).flatten()).enter(role);
        running.token = token;
        running
    }

    /// Becomes the strand that was running, and lets the one that it was run.
    #[inline]
    pub(crate) fn trade_places(&mut self) {
        with(|checker| swap(&mut checker.running, &mut self.0));
    }
}

impl Running {
    /// Gives the strand back, to be entered again.
    #[inline]
    pub fn leave(self) -> Strand {
        Strand(with(|checker| checker.running.take()).flatten())
    }

    /// Leaves the strand with the checker, for code that can only carry a number. That stays the same.
    #[inline]
    pub fn keep(self) -> Token {
        let keep = |checker: &mut Checker| {
            let state = checker.running.take()?;
            if self.token == Token::NONE {
                return Some(checker.kept.insert(state));
            }
            checker.kept.entries.insert(self.token, state);
            Some(self.token)
        };
        with(keep).flatten().unwrap_or_default()
    }
}

impl Drop for Running {
    #[inline]
    fn drop(&mut self) {
        with(|checker| checker.running = self.outer.0.take());
    }
}

impl State {
    pub fn number(&self) -> usize {
        if let Member::Number(number) = self.member { number as usize } else { 0 }
    }

    pub fn node(&self) -> &Hold {
        self.node.get_or_init(|| {
            let parent =
                self.block.as_ref().map_or(&self.group.node, |block| &block.warps[self.number() / 32]);
            Hold::new(Some(parent), Label::Strand(self.member))
        })
    }

    /// The clock of what follows all that the strand has done up to `time`.
    pub fn passed_on(&self, time: Time) -> Clock {
        self.clock.with(self.node(), time)
    }

    /// Orders the strand after `clock`.
    pub fn learn(&mut self, clock: &Clock) {
        if self.clock.join(clock) {
            self.own_work.get().unwrap_or(&self.group).learn(clock);
        }
    }

    /// The family of what it starts, which its tail launches wait for. That is a thread's whole grid, but a body
    /// cannot know which grid runs it.
    pub fn work(&self) -> &Rc<Family> {
        match &self.block {
            Some(block) => &block.grid,
            None => self
                .own_work
                .get_or_init(|| self.group.part(Label::None, self.clock.clone(), Some(self.node().clone()))),
        }
    }

    pub fn caller(&self) -> Caller {
        self.group.node.group().expect("a strand's family is a group").caller_of(self.member)
    }

    pub fn place(&self, site: &'static Location<'static>) -> Place {
        report::place(self.node(), site)
    }
}
