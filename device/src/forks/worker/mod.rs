//! A *worker*: one warp, which runs tasks depth first, one on each lane.
//!
//! Every method needs all 32 lanes, and one that gives nothing has found that the worker must leave. A lane that
//! panics exits, so the warp counts its lanes after each piece of the user's code.

mod calls;

use bytemuck::Zeroable;

use super::cell::{Cell, Item, Kind, Link, Recursion};
use super::deque::{Deque, Entry};
use super::lending::{Lender, Loan};
use super::pool;
use super::run::{Root, Run};
use crate::atomic::Atomic;
use crate::atomic::Ordering::Relaxed;
use crate::reduction::Sum;
use crate::runtime::context::outcome_word;
use crate::sharing::is_whole_warp;
use crate::sharing::offer::on_one_lane;
use crate::sys;
use crate::tuning::{GIFT_TRIES, IDLE_NANOS, KEPT_TASKS, MAIL_EVERY, OFFER_EVERY, STATUS_EVERY, STATUS_NAPS};
use crate::warp::{self, FULL_MASK, WARP_SIZE};

pub struct Worker<R: Recursion> {
    run: Run,
    roots: u32,
    tasks: Deque<Item<R::Task>>,
    /// The places of free cells.
    free: Deque<u32>,
    lender: Lender<R>,
    /// A free cell for the lane's next task, or 0.
    spare: u32,
    /// Where the lane has news to take, if anywhere, and the value that goes with it.
    link: Link,
    value: R::Value,
    may_find_roots: bool,
    has_seen_askers: bool,
    has_seen_stops: bool,
    /// The lane's counts for the report.
    started: u32,
    joins: u32,
    gifts: u32,
}

impl<R: Recursion> Worker<R> {
    const CELL_BYTES: u32 = {
        assert!(
            align_of::<Cell<R>>() <= 16,
            "what a task keeps across an `await` may be aligned to 16 bytes at most"
        );
        let (cell, loan) = (size_of::<Cell<R>>(), size_of::<Loan<R::Value>>());
        (if cell > loan { cell } else { loan }) as u32
    };

    /// # Safety
    ///
    /// Each of `run.workers()` warps must call it once, when the run's roots are all written.
    #[inline(always)]
    pub unsafe fn run(run: Run) {
        let mut worker = Self {
            run,
            roots: run.roots(),
            tasks: Deque::EMPTY,
            free: Deque::EMPTY,
            lender: Lender::NEW,
            spare: 0,
            link: Link::NONE,
            value: R::Value::zeroed(),
            may_find_roots: true,
            has_seen_askers: true,
            has_seen_stops: false,
            started: 0,
            joins: 0,
            gifts: 0,
        };
        worker.work();
        if is_whole_warp() {
            worker.leave();
        }
    }

    #[inline(always)]
    fn work(&mut self) -> Option<()> {
        let mut turn = 0_u32;
        loop {
            if turn.is_multiple_of(STATUS_EVERY) {
                self.check_status()?;
            }
            turn = turn.wrapping_add(1);
            let was_idle = self.is_idle();
            let wants_roots = self.may_find_roots && self.tasks.len() < WARP_SIZE;
            if was_idle || wants_roots || turn.is_multiple_of(MAIL_EVERY) || self.lender.has_asked() {
                if was_idle && !wants_roots {
                    self.await_mail()?;
                }
                self.tasks.push(self.run.pool, self.lender.read_mail(self.run))?;
                if wants_roots {
                    let root = self.claim_roots();
                    self.tasks.push(self.run.pool, root)?;
                }
            }
            if self.has_seen_askers || turn.is_multiple_of(OFFER_EVERY) {
                self.give_surplus(turn)?;
            }
            self.start_tasks()?;
            self.deliver_news()?;
        }
    }

    #[inline(always)]
    fn check_status(&mut self) -> Option<()> {
        let (is_over, has_stops) = (self.run.is_over(self.roots), self.run.has_stops().load(Relaxed) != 0);
        self.has_seen_stops |= warp::any(FULL_MASK, has_stops);
        (!warp::any(FULL_MASK, is_over)).then_some(())
    }

    #[inline(always)]
    fn await_mail(&mut self) -> Option<()> {
        self.lender.ask(self.run);
        let mut naps = 0_u32;
        while !self.lender.has_mail(self.run) {
            if naps.is_multiple_of(STATUS_NAPS) {
                self.check_status()?;
            }
            naps = naps.wrapping_add(1);
            sys::sleep(IDLE_NANOS);
        }
        Some(())
    }

    #[inline(always)]
    fn is_idle(&self) -> bool {
        self.tasks.len() == 0 && !warp::any(FULL_MASK, self.link != Link::NONE || self.lender.has_answer())
    }

    #[inline(always)]
    fn root(&self, place: u32) -> *mut Root<R> {
        self.run.pool.at(place)
    }

    #[inline(always)]
    fn stop_flag(&self, root: u32) -> Atomic<u32> {
        // SAFETY: a root lasts as long as its run, and workers only use this field atomically.
        unsafe { Atomic::global(&raw mut (*self.root(root)).is_stopped) }
    }

    #[inline(always)]
    fn claim_roots(&mut self) -> Item<R::Task> {
        let first = on_one_lane(|| self.run.claim_roots(WARP_SIZE));
        self.may_find_roots = first + WARP_SIZE < self.roots;
        if first + warp::lane_id() >= self.roots {
            return Item::none();
        }
        let root = self.run.root::<R>(first + warp::lane_id());
        let place = self.run.pool.place_of(root);
        // SAFETY: a root's task does not change.
        unsafe {
            Item { link: Link::new(place, Kind::Root), root: place, fork: (*root).fork, task: (*root).task }
        }
    }

    /// Sees that each lane which `needs` a spare cell has one.
    #[inline(always)]
    fn find_spares(&mut self, needs: bool) -> Option<()> {
        let lacks = needs && self.spare == 0;
        if self.free.len() < warp::ballot(FULL_MASK, lacks).count_ones() {
            let bytes = WARP_SIZE * Self::CELL_BYTES;
            let first = self.tasks.take_left_over(bytes).or_else(|| pool::take_for_warp(bytes.into()))?;
            self.free.push(self.run.pool, first + warp::lane_id() * Self::CELL_BYTES)?;
        }
        self.spare |= self.free.pop(self.run.pool, lacks);
        Some(())
    }

    /// `cell` is 0 for a lane that has none to free.
    #[inline(always)]
    fn free_cells(&mut self, cell: u32) -> Option<()> {
        let surplus = self.spare.only_if(cell != 0);
        self.spare = if cell != 0 { cell } else { self.spare };
        self.free.push(self.run.pool, surplus)
    }

    /// Gives for as long as others ask, since the turn that follows may be long.
    #[inline(always)]
    fn give_surplus(&mut self, turn: u32) -> Option<()> {
        let (mut salt, mut misses) = (turn << 8, 0);
        while self.tasks.len() > KEPT_TASKS && misses < GIFT_TRIES {
            let (before, asker) = (self.tasks.len(), Lender::<R>::find_asker(self.run, salt));
            self.has_seen_askers = asker.is_some();
            let Some(asker) = asker else { break };
            self.give(asker)?;
            (salt, misses) = (salt.wrapping_add(1), if self.tasks.len() < before { 0 } else { misses + 1 });
        }
        Some(())
    }

    /// Gives the oldest tasks, which are likely the largest, unless the last gift has yet to be taken or another
    /// worker has answered `asker`.
    #[inline(always)]
    fn give(&mut self, asker: u32) -> Option<()> {
        let count = (self.tasks.len() / 2).min(WARP_SIZE);
        self.find_spares(warp::lane_id() < count)?;
        if self.lender.accept(self.run, asker)? {
            let item = self.tasks.pop_oldest(self.run.pool, count);
            let task = item.only_if(!item.link.is(Kind::More));
            // SAFETY: it was just accepted, and a cell holds a loan.
            unsafe { self.lender.give(self.run, asker, task, self.spare) };
            self.spare = self.spare.only_if(!task.is_some());
            self.gifts += u32::from(warp::lane_id() == 0);
            // A fork cannot leave its worker. At the top it soon makes children, which can.
            self.tasks.push(self.run.pool, item.only_if(item.link.is(Kind::More)))?;
        }
        Some(())
    }

    #[inline(always)]
    fn leave(self) {
        let [tasks, joins, gifts] = warp::reduce([self.started, self.joins, self.gifts].map(u64::from), Sum);
        warp::sync_warp(FULL_MASK);
        if warp::lane_id() == 0 {
            if tasks > 0 {
                outcome_word!(tasks).fetch_add(tasks, Relaxed);
                outcome_word!(joins).fetch_add(joins, Relaxed);
                outcome_word!(gifts).fetch_add(gifts, Relaxed);
            }
            self.run.leave();
        }
    }
}
