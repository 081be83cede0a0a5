//! The strands of loops, levels, steps and recursions.

use std::rc::Rc;

use foldhash::HashMap;

use super::clock::Clock;
use super::family::Family;
use super::grids::Block;
use super::node::Label;
use super::report::{Caller, Group, Kind, Member};
use super::strand::Strand;
use super::{Checker, Token, with, with_strand};
use crate::block::RunningBlock;

/// Strands that one strand has started, and that are in no order with each other.
#[derive(Clone, Copy)]
pub struct Fork(Token);

pub(super) struct ForkState {
    family: Rc<Family>,
    /// None for the root of a recursion, which starts when this other family is done.
    start: Result<Clock, Rc<Family>>,
    /// The strands that have yet to start, or none if it ends with a last closure.
    left: Option<u32>,
}

/// Phases that follow each other, once the caller's grid and its other work are complete.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Run(usize);

/// One of a run's phases. It ends when a strand of any other starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// The level with this number.
    Level(u32),
    /// The pass over the tasks that are put off to this level of their list.
    PutOff(u32),
    /// A step, with any number that the one before does not have.
    Step(u32),
}

pub(super) struct RunState {
    caller: Caller,
    after: Rc<Family>,
    family: Rc<Family>,
    current: Option<(Phase, Rc<Family>, Clock)>,
    phases: u32,
    parked: HashMap<u32, Strand>,
}

impl Fork {
    /// It has no strands.
    pub const NONE: Self = Self(Token::NONE);

    fn new(kind: Kind, left: Option<u32>, is_root: bool) -> Self {
        let token = with_strand(|checker, strand| {
            let (parent, clock) = (strand.work(), strand.passed_on(checker.tick()));
            let family = parent.part(label(kind, strand.caller()), clock.clone(), None);
            checker.forks.insert(ForkState {
                family,
                start: if is_root { Err(parent.clone()) } else { Ok(clock) },
                left,
            })
        });
        Self(token.unwrap_or_default())
    }

    /// A loop of `len` indices, each of which will run.
    #[inline]
    pub fn of_loop(len: u32) -> Self {
        if len == 0 { Self::NONE } else { Self::new(Kind::Loop, Some(len), false) }
    }

    /// A loop that ends with a [last closure](Self::last_closure).
    #[inline]
    pub fn of_reduction() -> Self {
        Self::new(Kind::Loop, None, false)
    }

    /// The root of a recursion, which has a last closure too.
    #[inline]
    pub fn of_root() -> Self {
        Self::new(Kind::Fork, None, true)
    }

    /// So many children of the running task.
    #[inline]
    pub fn of_tasks(count: u32) -> Self {
        if count == 0 { Self::NONE } else { Self::new(Kind::Fork, Some(count), false) }
    }

    /// One of its strands.
    #[inline]
    pub fn strand(self, number: u32) -> Strand {
        with(|checker| checker.forked(self.0, number)).flatten().unwrap_or_default()
    }

    /// The strand that follows all the others.
    #[inline]
    pub fn last_closure(self) -> Strand {
        let strand = with(|checker| {
            let family = checker.forks.remove(self.0)?.family;
            let clock = family.done(checker.tick());
            Some(Strand::new(family, Member::LastClosure, clock, None))
        });
        strand.flatten().unwrap_or_default()
    }
}

/// Orders the running task after all its children.
#[inline]
pub fn join() {
    with_strand(|checker, strand| strand.clock = strand.work().done(checker.tick()));
}

fn label(kind: Kind, caller: Caller) -> Label {
    Label::Group(Box::new(Group { kind, caller }))
}

impl Checker {
    fn forked(&mut self, token: Token, number: u32) -> Option<Strand> {
        let now = self.tick();
        let fork = self.forks.get_mut(token)?;
        let clock = fork.start.clone().unwrap_or_else(|after| {
            // All the roots that one grid runs start when its first does.
            let began = *self.recursions.entry(RunningBlock::with(|block| block.membership)).or_insert(now);
            let clock = after.done(began);
            fork.family.learn_alone(&clock);
            clock
        });
        let strand = Strand::new(fork.family.clone(), Member::Number(number), clock, None);
        fork.left = fork.left.map(|left| left - 1);
        if fork.left == Some(0) {
            self.forks.remove(token);
        }
        Some(strand)
    }

    /// The phase's family and its strands' clock.
    fn phase(&mut self, run: Run, phase: Phase) -> Option<(Rc<Family>, Clock)> {
        let now = self.tick();
        let run = self.runs.get_mut(&run)?;
        if run.current.as_ref().is_none_or(|(current, ..)| *current != phase) {
            if run.current.is_none() {
                run.family.learn_alone(&run.after.done(now));
            }
            run.phases += 1;
            run.parked.clear();
            let kind =
                if let Phase::Level(level) = phase { Kind::Level(level) } else { Kind::Step(run.phases) };
            let clock = run.family.done(now);
            run.current = Some((phase, run.family.part(label(kind, run.caller), clock.clone(), None), clock));
        }
        run.current.as_ref().map(|(_, family, clock)| (family.clone(), clock.clone()))
    }
}

impl Run {
    /// The run of the worklist at `address`.
    #[inline]
    pub fn of_list(address: usize) -> Self {
        Self(address)
    }

    /// A run of steps that no other has been. No list lies at an odd address.
    #[inline]
    pub fn of_steps() -> Self {
        Self(with(|checker| 2 * checker.tick() as usize + 1).unwrap_or(1))
    }

    /// Notes that the running strand starts it.
    #[inline]
    pub fn start(self) -> Self {
        with_strand(|checker, strand| {
            let after = strand.work().clone();
            let mut family = Family::new(Some(&after), Label::None, Clock::default());
            family.outside_run = Some(after.outside_run.as_ref().unwrap_or(&after).clone());
            let (caller, family, parked) = (strand.caller(), Rc::new(family), HashMap::default());
            checker.runs.insert(self, RunState { caller, after, family, current: None, phases: 0, parked });
        });
        self
    }

    /// Keeps the strand of an index until it is [taken back](Self::unpark).
    #[inline]
    pub fn park(self, index: u32, strand: Strand) {
        with(|checker| checker.runs.get_mut(&self)?.parked.insert(index, strand));
    }

    /// The strand that was last parked for `index`.
    #[inline]
    pub fn unpark(self, index: u32) -> Strand {
        with(|checker| checker.runs.get_mut(&self)?.parked.remove(&index)).flatten().unwrap_or_default()
    }

    /// A strand of `phase`, with its index if it has one. It is the one that was parked for that index, if any.
    #[inline]
    pub fn strand(self, phase: Phase, index: Option<u32>) -> Strand {
        let member = index.map_or(Member::Any, Member::Number);
        let start = with(|checker| checker.phase(self, phase)).flatten();
        let new =
            || start.map_or_else(Strand::default, |(family, clock)| Strand::new(family, member, clock, None));
        index.map(|index| self.unpark(index)).filter(|parked| !parked.is_empty()).unwrap_or_else(new)
    }

    /// The calling thread's strand in a task that its whole block runs. Each such task is like a grid of one block.
    #[inline]
    pub fn thread_of_task(self, level: u32) -> Strand {
        Block::join(|checker, running| {
            let (family, clock) = checker.phase(self, Phase::Level(level))?;
            let group = Group { kind: Kind::BlockTask(level), caller: family.node.group()?.caller };
            Some(Block::new(&family.part(Label::None, clock.clone(), None), group, &clock, running))
        })
    }
}
