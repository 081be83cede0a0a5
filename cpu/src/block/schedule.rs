//! Which thread of a block runs next, and the block's barrier.

use super::warp::{Collective, Warp};
use crate::Cause;
use crate::choices::Choices;

/// Each block of a seeded run switches after gaps of up to 2ⁿ atomics, for an n from 1 to this. Short gaps
/// find races between neighbouring atomics, and long ones let a block get far ahead, at little cost.
const MAX_GAP_BITS: usize = 10;

/// Why a block has no thread to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    Done,
    /// It could go on, but the seed gives other blocks a turn.
    Preempted,
    /// Some threads poll memory that another block will write.
    Paused,
    /// Every live thread waits for the other blocks. The next run lets them through.
    GridBarrier,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Barrier {
    Block { site: usize },
    Grid,
}

/// The threads that wait at a barrier.
struct Arrivals {
    barrier: Barrier,
    first: usize,
    count: usize,
    votes: u32,
}

#[derive(Default)]
pub(crate) struct Schedule {
    warps: Vec<Warp>,
    /// How many of `warps` this block uses.
    warp_count: usize,
    /// A bit for each warp that may be able to move.
    moving: u32,
    /// The warp that has the turn. Without a seed it keeps it until it must wait, so few stacks are in use.
    turn: usize,
    live: usize,
    arrivals: Option<Arrivals>,
    choices: Choices,
    failure: Option<Cause>,
    longest_gap: usize,
    is_preempted: bool,
}

impl Schedule {
    pub fn begin(&mut self, threads: usize, mut choices: Choices) {
        self.warp_count = threads.div_ceil(32);
        if self.warps.len() < self.warp_count {
            self.warps.resize_with(self.warp_count, Warp::default);
        }
        for (index, warp) in self.warps[..self.warp_count].iter_mut().enumerate() {
            warp.begin(low_bits(threads - 32 * index));
        }
        self.moving = low_bits(self.warp_count);
        self.turn = choices.bit(self.moving);
        self.longest_gap = 2 << choices.index(MAX_GAP_BITS);
        (self.live, self.arrivals, self.choices, self.failure) = (threads, None, choices, None);
    }

    /// Takes the next thread to run, if there is one.
    #[inline]
    pub fn next(&mut self) -> Option<usize> {
        if self.is_preempted {
            return None;
        }
        match self.warps[self.turn].take_ready(&mut self.choices) {
            Some(lane) => Some(32 * self.turn + lane),
            None => self.next_after_stall(),
        }
    }

    fn next_after_stall(&mut self) -> Option<usize> {
        while self.failure.is_none() {
            if !self.warps[self.turn].settle(&mut self.choices) {
                self.moving &= !(1 << self.turn);
            }
            if self.moving == 0 {
                let arrivals = self.arrivals.as_ref()?;
                if arrivals.count < self.live || arrivals.barrier == Barrier::Grid {
                    return None;
                }
                self.open_barrier();
            }
            self.turn = self.choices.bit(self.moving);
            if let Some(lane) = self.warps[self.turn].take_ready(&mut self.choices) {
                return Some(32 * self.turn + lane);
            }
        }
        None
    }

    /// Why [`next`](Self::next) found nothing.
    pub fn stop(&mut self) -> Result<Stop, Cause> {
        let warps = &self.warps[..self.warp_count];
        if let Some(cause) = self.failure.take() {
            return Err(cause);
        } else if self.is_preempted {
            return Ok(Stop::Preempted);
        } else if self.live == 0 {
            return Ok(Stop::Done);
        } else if warps.iter().any(Warp::has_paused) {
            return Ok(Stop::Paused);
        }
        let stuck = warps.iter().zip(0..).find_map(|(warp, index)| {
            warp.stuck().map(|(lane, mask)| Cause::Deadlock { thread: 32 * index + lane, mask })
        });
        stuck.map_or(Ok(Stop::GridBarrier), Err)
    }

    /// Lets the threads that caused the last [`Stop`] move again.
    pub fn wake(&mut self) {
        // Waking the lanes that poll at every switch would keep their warps from ever converging.
        if std::mem::take(&mut self.is_preempted) {
            return;
        }
        if self.arrivals.as_ref().is_some_and(|arrivals| arrivals.count == self.live) {
            self.open_barrier();
        }
        self.warps[..self.warp_count].iter_mut().for_each(Warp::unpause);
        self.moving = low_bits(self.warp_count);
    }

    /// Notes that `thread` is running, that all before it have ended, and that none has waited.
    pub fn skip_to(&mut self, thread: usize) {
        self.warps[..thread / 32].iter_mut().for_each(|warp| warp.begin(0));
        self.warps[thread / 32].skip_to(thread % 32);
        (self.turn, self.live) = (thread / 32, self.live - thread);
        self.moving &= u32::MAX << self.turn;
    }

    /// Notes that a thread has started. False if it already was.
    #[inline]
    pub fn start(&mut self, thread: usize) -> bool {
        self.warps[thread / 32].start(thread % 32)
    }

    #[inline]
    pub fn exit(&mut self, thread: usize) {
        self.warps[thread / 32].exit(thread % 32);
        self.live -= 1;
    }

    pub fn barrier(&mut self, thread: usize, barrier: Barrier, vote: bool) {
        let arrivals = self.arrivals.get_or_insert(Arrivals { barrier, first: thread, count: 0, votes: 0 });
        if arrivals.barrier != barrier {
            let first = arrivals.first as u32;
            return self.fail(Cause::DivergentBarrier { first, second: thread as u32 });
        }
        arrivals.count += 1;
        arrivals.votes += u32::from(vote);
    }

    #[inline]
    pub fn collect(&mut self, thread: usize, kind: Collective, mask: u32, value: u32, source: u32) {
        if mask >> (thread % 32) & 1 == 0 {
            return self.fail(Cause::NotInMask { thread: thread as u32, mask });
        }
        self.warps[thread / 32].collect(thread % 32, kind, mask, value, source);
    }

    #[inline]
    pub fn converge(&mut self, thread: usize, site: usize) {
        self.warps[thread / 32].converge(thread % 32, site);
    }

    pub fn pause(&mut self, thread: usize) {
        self.warps[thread / 32].pause(thread % 32);
    }

    /// How many atomics pass until the next switch, or 0 without a seed.
    pub fn draw_gap(&mut self) -> u32 {
        if self.choices.is_shuffled() { 1 + self.choices.index(self.longest_gap) as u32 } else { 0 }
    }

    /// Passes the turn to any lane of the thread's warp, any warp, or any block. The thread stays ready, so
    /// the lanes that wait in an `active_mask` wait for it too, and the warp stays whole.
    pub fn preempt(&mut self, thread: usize) {
        self.warps[thread / 32].make_ready(thread % 32);
        match self.choices.index(3) {
            0 => {}
            1 => self.turn = self.choices.bit(self.moving),
            _ => self.is_preempted = true,
        }
    }

    /// What the thread's last wait gave it.
    #[inline]
    pub fn result(&self, thread: usize) -> u32 {
        self.warps[thread / 32].result(thread % 32)
    }

    /// From now on no thread runs.
    #[cold]
    pub fn fail(&mut self, cause: Cause) {
        self.failure = Some(cause);
        self.warps[self.turn].begin(0);
    }

    fn open_barrier(&mut self) {
        let votes = self.arrivals.take().map_or(0, |arrivals| arrivals.votes);
        self.warps[..self.warp_count].iter_mut().for_each(|warp| warp.release_all(votes));
        self.moving = low_bits(self.warp_count);
    }
}

/// The lowest `count` bits, where `count` is at least 1.
fn low_bits(count: usize) -> u32 {
    u32::MAX >> 32_usize.saturating_sub(count)
}
