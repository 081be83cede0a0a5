//! Finds races and broken rules in a kernel. `README.md` in this folder says how.
//!
//! `dynpar-device` calls it wherever a user's code meets the library. Outside a checked run, every call does nothing.

mod accesses;
mod bodies;
mod clock;
mod family;
mod grids;
mod node;
mod ordering;
mod report;
mod rules;
mod shadow;
mod strand;

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;

pub use self::accesses::{Allowed, Target, allow_races, atomic, blame, expose_shared, read, write};
pub use self::bodies::{Fork, Phase, Run, join};
use self::clock::Time;
pub(crate) use self::grids::Block;
pub use self::grids::{Queue, create_stream, destroy_event, destroy_stream, launch, launched};
pub use self::grids::{record_event, thread, wait_event};
pub use self::ordering::{Arrival, Operation, Party, Reach, fence};
pub use self::report::{AccessKind, Element, Place, Race};
pub use self::rules::{barrier, block_operation, shuffle, thread_index, vote};
use self::strand::State;
pub use self::strand::{Running, Strand};
use crate::block::{Membership, RunningBlock};
pub use crate::thread::is_checked;
use crate::{Cause, Fault};

thread_local! {
    /// A checked run stays on one thread of the operating system.
    static CHECKER: RefCell<Option<Checker>> = const { RefCell::new(None) };
}

/// Names something that the checker keeps. The scheduler copies it along with the work that it belongs to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Token(u32);

impl Token {
    /// It names nothing.
    pub const NONE: Self = Self(0);
}

struct Table<T> {
    entries: HashMap<Token, T>,
    last: u32,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { entries: HashMap::default(), last: 0 }
    }
}

impl<T> Table<T> {
    fn insert(&mut self, value: T) -> Token {
        self.last = self.last % u32::MAX + 1;
        self.entries.insert(Token(self.last), value);
        Token(self.last)
    }

    fn get(&self, token: Token) -> Option<&T> {
        self.entries.get(&token)
    }

    fn get_mut(&mut self, token: Token) -> Option<&mut T> {
        self.entries.get_mut(&token)
    }

    fn remove(&mut self, token: Token) -> Option<T> {
        self.entries.remove(&token)
    }
}

/// All that is known of one host launch.
#[derive(Default)]
struct Checker {
    now: Time,
    running: Option<Box<State>>,
    shadow: shadow::Shadow,
    released: ordering::Released,
    meetings: ordering::Meetings,
    grids: Table<grids::Grid>,
    streams: Table<Rc<grids::Stream>>,
    events: Table<grids::Event>,
    forks: Table<bodies::ForkState>,
    runs: HashMap<Run, bodies::RunState>,
    kept: Table<Box<State>>,
    /// When each grid that runs recursions started its first root.
    recursions: HashMap<Membership, Time>,
    found: Option<Fault>,
    /// The first read of shared memory that had not been written. If the write is only late, the race says more.
    suspicion: Option<Fault>,
    /// The accesses since then.
    doubted: u32,
    /// Once a thread has panicked, the work that it dropped would look like faults of the others.
    has_panicked: bool,
}

impl Checker {
    /// The time of all accesses so far, and of no later one.
    fn tick(&mut self) -> Time {
        self.now += 1;
        self.now - 1
    }
}

/// Checks the grids that `run` runs on this thread. It gets the token of the host's grid.
pub(crate) fn checking(run: impl FnOnce(Token) -> Result<(), Fault>) -> Result<(), Fault> {
    let mut checker = Checker::default();
    let root = checker.add_root();
    CHECKER.set(Some(checker));
    let result = run(root);
    CHECKER.take().and_then(|checker| checker.found.or(checker.suspicion)).map_or(result, Err)
}

/// Each tree numbers its grids anew.
pub(crate) fn begin_tree() {
    CHECKER.with_borrow_mut(|checker| checker.iter_mut().for_each(|checker| checker.recursions.clear()));
}

#[inline]
fn with<R>(change: impl FnOnce(&mut Checker) -> R) -> Option<R> {
    #[inline(never)]
    fn apart<R>(change: impl FnOnce(&mut Checker) -> R) -> Option<R> {
        CHECKER.with_borrow_mut(|checker| checker.as_mut().map(change))
    }
    if is_checked() { apart(change) } else { None }
}

#[inline]
fn with_strand<R>(change: impl FnOnce(&mut Checker, &mut State) -> R) -> Option<R> {
    with(|checker| {
        let mut strand = checker.running.take()?;
        let result = change(checker, &mut strand);
        checker.running = Some(strand);
        Some(result)
    })?
}

/// Ends the run if `check` finds a fault.
#[inline]
fn judge(check: impl FnOnce(&mut Checker, &mut State) -> Result<(), Fault>) {
    let found = with_strand(|checker, strand| check(checker, strand).err().filter(|_| !checker.has_panicked));
    if let Some(fault) = found.flatten().filter(|_| !std::thread::panicking()) {
        report(fault);
    }
}

/// Ends the run.
#[cold]
fn report(fault: Fault) -> ! {
    let cause = fault.cause.clone();
    with(|checker| checker.found = Some(fault));
    RunningBlock::with(|block| block.abandon(cause))
}

fn fault(place: Place, cause: impl FnOnce(Box<Place>) -> Cause) -> Fault {
    Fault { kernel: place.kernel, block: place.block, cause: cause(Box::new(place)) }
}

pub(crate) fn note_panic() {
    with(|checker| checker.has_panicked = true);
}
