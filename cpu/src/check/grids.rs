//! The user's grids, blocks and streams.
//!
//! A launch may wait in the scheduler's queue and be issued by another grid, so the machine's own tree does not say
//! what it follows.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use super::accesses::Shared;
use super::clock::{Clock, Time};
use super::family::Family;
use super::node::{Hold, Label};
use super::report::{Caller, Group, Kind, Member};
use super::strand::{Running, State, Strand};
use super::{Checker, Token, with, with_strand};
use crate::block::RunningBlock;
use crate::thread::Role;

/// Threads that share barriers and shared memory: a block of a grid, or a block while it runs one task.
pub(crate) struct Block {
    pub(super) family: Rc<Family>,
    pub(super) grid: Rc<Family>,
    pub(super) warps: Vec<Hold>,
    pub(super) shared: RefCell<Shared>,
    start: Clock,
    stream: OnceCell<Rc<Stream>>,
}

/// A grid some of whose blocks have yet to start.
pub(super) struct Grid {
    /// The address of its kernel's entry.
    entry: usize,
    state: Progress,
}

enum Progress {
    Waiting(Follows),
    Started { family: Rc<Family>, start: Clock, blocks: u64 },
}

enum Follows {
    Host,
    Launcher(Rc<Family>, Clock),
    Family(Rc<Family>),
    Stream { stream: Rc<Family>, launcher: Clock, waits: Event, recorded: Event },
}

/// An ordered stream. Its grids run one at a time, so each follows all that has run in it.
pub(super) struct Stream {
    family: Rc<Family>,
    /// The events that were waited for, and recorded, since its last launch.
    waits: RefCell<Event>,
    recorded: RefCell<Event>,
}

pub(super) type Event = Vec<Rc<Point>>;

/// A point between two launches of a stream.
pub(super) struct Point(Rc<Family>, OnceCell<Clock>);

/// Where a launch goes.
#[derive(Clone, Copy)]
pub enum Queue {
    /// It follows its launcher alone.
    FireAndForget,
    /// It follows its launcher's grid.
    Tail,
    /// A named stream, or with no token the block's own.
    Ordered(Token),
}

impl Point {
    /// The first grid to start after the point asks, in this stream or one that waits for it.
    fn clock(&self, now: Time) -> &Clock {
        self.1.get_or_init(|| self.0.done(now))
    }
}

impl Stream {
    fn new(owner: &State) -> Rc<Self> {
        let family = Rc::new(Family::new(Some(owner.work()), Label::None, Clock::default()));
        Rc::new(Self { family, waits: RefCell::default(), recorded: RefCell::default() })
    }
}

impl Follows {
    /// The grid starts `now`. Gives its family and its threads' clock.
    fn start(&self, now: Time) -> (Rc<Family>, Clock) {
        let (parent, clock) = match self {
            Self::Host => (None, Clock::default()),
            Self::Launcher(parent, clock) => (Some(parent), clock.clone()),
            Self::Family(family) => {
                let tails = family.of_tails();
                tails.learn_alone(&family.done(now));
                return (tails.clone(), tails.done(now));
            }
            Self::Stream { stream, launcher, waits, recorded } => {
                recorded.iter().for_each(|point| _ = point.clock(now));
                waits.iter().for_each(|point| stream.learn_alone(point.clock(now)));
                stream.learn_alone(launcher);
                (Some(stream), stream.done(now))
            }
        };
        (Rc::new(Family::new(parent, Label::None, clock.clone())), clock)
    }
}

impl Checker {
    pub(super) fn add_root(&mut self) -> Token {
        self.grids.insert(Grid { entry: 0, state: Progress::Waiting(Follows::Host) })
    }

    fn stream(&self, strand: &State, token: Token) -> Rc<Stream> {
        let of_block = strand.block.as_ref().map_or(&strand.own_stream, |block| &block.stream);
        self.streams.get(token).unwrap_or_else(|| of_block.get_or_init(|| Stream::new(strand))).clone()
    }

    fn begin_block(&mut self, running: &RunningBlock) -> Option<Block> {
        let (launch, now) = (running.record(), self.tick());
        let grid = self.grids.get_mut(launch.token)?;
        if let Progress::Waiting(follows) = &grid.state {
            let (family, start) = follows.start(now);
            grid.state = Progress::Started { family, start, blocks: launch.block_count() };
        }
        let Progress::Started { family, start, blocks } = &mut grid.state else { return None };
        let caller = Caller { kernel: launch.name, block: running.block_idx, thread: 0 };
        let block = Block::new(family, Group { kind: Kind::Block(launch.token), caller }, start, running);
        *blocks -= 1;
        if *blocks == 0 {
            self.grids.remove(launch.token);
        }
        Some(block)
    }
}

impl Block {
    pub(super) fn new(grid: &Rc<Family>, group: Group, start: &Clock, running: &RunningBlock) -> Self {
        let family = grid.part(Label::Group(Box::new(group)), start.clone(), None);
        let warps = 0..running.record().thread_count().div_ceil(32);
        let warps = warps.map(|_| Hold::new(Some(&family.node), Label::None)).collect();
        let (shared, stream) = Default::default();
        Self { family, grid: grid.clone(), warps, shared, start: start.clone(), stream }
    }

    /// The calling thread's strand in the block that the first of its fellows has made with `begin`.
    pub(super) fn join(begin: impl FnOnce(&mut Checker, &RunningBlock) -> Option<Self>) -> Strand {
        let join = |checker: &mut Checker, running: &RunningBlock| {
            let (block, missing) = match running.forming.take() {
                Some(forming) => forming,
                None => (Rc::new(begin(checker, running)?), running.record().thread_count()),
            };
            running.forming.set((missing > 1).then(|| (block.clone(), missing - 1)));
            let member = Member::Number(running.caller() as u32);
            Some(Strand::new(block.family.clone(), member, block.start.clone(), Some(block)))
        };
        with(|checker| RunningBlock::with(|running| join(checker, running))).flatten().unwrap_or_default()
    }
}

/// Starts the strand of a thread that is about to run its kernel. The scheduler's own grids have none.
#[cold]
pub fn thread() -> Running {
    let strand = Block::join(Checker::begin_block);
    let role = if strand.is_empty() { Role::Scheduler } else { Role::Kernel };
    strand.enter(role)
}

/// Notes a launch of the kernel at `entry`. Gives what the scheduler must keep in its place, which [`launched`] takes.
#[inline]
pub fn launch(entry: *const (), queue: Queue) -> *const () {
    let noted = with_strand(|checker, strand| {
        let (parent, launcher) = (strand.work().clone(), strand.passed_on(checker.tick()));
        let follows = match queue {
            Queue::FireAndForget => Follows::Launcher(parent, launcher),
            Queue::Tail => Follows::Family(parent),
            Queue::Ordered(token) => {
                let stream = checker.stream(strand, token);
                let (waits, recorded) = (stream.waits.take(), stream.recorded.take());
                Follows::Stream { stream: stream.family.clone(), launcher, waits, recorded }
            }
        };
        checker.grids.insert(Grid { entry: entry.expose_provenance(), state: Progress::Waiting(follows) })
    });
    noted.map_or(entry, |token| std::ptr::without_provenance(!(token.0 as usize)))
}

/// The entry that was given to [`launch`], and the grid's token. No code lies at the very top of memory, so any
/// other entry stays as it is.
#[inline]
pub fn launched(entry: *const ()) -> (*const (), Token) {
    let noted = with(|checker| {
        let token = Token(u32::try_from(!entry.addr()).ok()?);
        Some((std::ptr::with_exposed_provenance(checker.grids.get(token)?.entry), token))
    });
    noted.flatten().unwrap_or((entry, Token::NONE))
}

/// A new named stream.
pub fn create_stream() -> Token {
    with_strand(|checker, strand| checker.streams.insert(Stream::new(strand))).unwrap_or_default()
}

/// An event that stands for all that is in `stream` now.
pub fn record_event(stream: Token) -> Token {
    let event = with_strand(|checker, strand| {
        let stream = checker.stream(strand, stream);
        let point = Rc::new(Point(stream.family.clone(), OnceCell::new()));
        stream.recorded.borrow_mut().push(point.clone());
        checker.events.insert(stream.waits.borrow().iter().cloned().chain([point]).collect())
    });
    event.unwrap_or_default()
}

/// Orders later launches into `stream` after `event`.
pub fn wait_event(stream: Token, event: Token) {
    with_strand(|checker, strand| {
        let (stream, event) = (checker.stream(strand, stream), checker.events.get(event)?);
        let waits = &mut *stream.waits.borrow_mut();
        waits.extend(event.iter().cloned());
        waits.sort_unstable_by_key(Rc::as_ptr);
        waits.dedup_by_key(|point| Rc::as_ptr(point));
        Some(())
    });
}

/// Forgets a stream.
pub fn destroy_stream(stream: Token) {
    with(|checker| checker.streams.remove(stream));
}

/// Forgets an event.
pub fn destroy_event(event: Token) {
    with(|checker| checker.events.remove(event));
}
