//! A *worker*: one warp, which runs tasks depth first, one on each lane.
//!
//! Every method needs all 32 lanes, and one that gives nothing has found that the worker must leave. A lane that
//! panics exits, so the warp counts its lanes after each piece of the user's code.

use core::mem::MaybeUninit;

use bytemuck::Zeroable;

use super::cell::{Cell, Head, Item, Kind, Link, Recursion};
use super::chunks;
use super::deque::{Deque, Entry};
use super::lending::{self, Lender, Loan};
use super::pool;
use super::run::{Root, Run};
use super::tasks::{Brood, Cause, News};
use super::values::Values;
use crate::atomic::Atomic;
use crate::atomic::Ordering::Relaxed;
use crate::reduction::Sum;
use crate::runtime::context::outcome_word;
use crate::sharing::is_whole_warp;
use crate::sharing::offer::on_one_lane;
use crate::sys;
use crate::tuning::{
    AMPLE_TASKS, AMPLE_TASKS_WITH_ASKERS, BUSY_LANES, GIFT_TRIES, IDLE_NANOS, KEPT_TASKS, MAIL_EVERY, MOVED_CELL_BYTES,
    OFFER_EVERY, STATUS_EVERY,
};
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
    /// Each block of a grid of `run.workers()` warps must call it once, when the run's roots are all written.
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
            if naps.is_multiple_of(STATUS_EVERY) {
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
        Item { link: Link::new(place, Kind::Root), root: place, task: unsafe { (*root).task } }
    }

    /// Starts to fetch the cell that `link` leads to, if it is this worker's. Stores leave nothing in the nearest cache.
    #[inline(always)]
    fn prefetch(&self, link: Link) {
        if link != Link::NONE && !link.leads_away() {
            let (cell, bytes) = (self.run.pool.at::<Cell<R>>(link.place()), size_of::<Cell<R>>().min(MOVED_CELL_BYTES));
            for sector in 0..=bytes / 32 {
                // SAFETY: a cell lasts as long as a link leads to it.
                unsafe { sys::prefetch(cell.byte_add((32 * sector).min(bytes - 16)).cast()) };
            }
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

    /// Each lane with no news starts one of the newest tasks.
    #[inline(always)]
    fn start_tasks(&mut self) -> Option<()> {
        if self.tasks.len() == 0 {
            return Some(());
        }
        let is_free = self.link == Link::NONE;
        self.find_spares(is_free)?;
        let mut item = self.tasks.pop(self.run.pool, is_free);
        self.prefetch(item.link);
        if item.is_some() {
            let is_stopped = self.has_seen_stops && self.stop_flag(item.root).load(Relaxed) != 0;
            if is_stopped || item.link.is(Kind::More) {
                (self.link, item.link) = (item.link.void_if(is_stopped), Link::NONE);
            }
        }
        // A call that can be moved starts in registers. Then one that never waits is never stored.
        let (cell, mut local) = (self.run.pool.at::<Cell<R>>(self.spare), MaybeUninit::<Cell<R>>::zeroed());
        // SAFETY: the spare is free, and the lane's own. A call is moved only if nothing can tell.
        unsafe {
            if size_of::<Cell<R>>() <= MOVED_CELL_BYTES && sys::is_unobserved(local.as_ptr()) {
                if self.start(item, local.as_mut_ptr())? {
                    chunks::scatter(cell, size_of::<sys::Chunk>() as u32, local.as_ptr());
                }
            } else {
                self.start(item, cell)?;
            }
        }
        Some(())
    }

    /// Starts the lanes' tasks. True for a lane whose task waits, and so has taken its spare.
    ///
    /// # Safety
    ///
    /// A lane with a task must have a spare, and a free `cell` that is the spare or will be moved there.
    #[inline(always)]
    unsafe fn start(&mut self, item: Item<R::Task>, cell: *mut Cell<R>) -> Option<bool> {
        let mut head = Head { link: item.link, root: item.root, awaited: 0 };
        // SAFETY: the caller's promise, and a root's closures do not change.
        unsafe {
            if item.is_some() {
                self.started = self.started.wrapping_add(1);
                (&raw mut (*cell).call).write((*self.root(item.root)).recursion.call(item.task));
            }
            let waits = self.advance(item.is_some(), cell, self.spare, &mut head, News::of(Cause::Start))?;
            if waits {
                ((*cell).head, self.spare) = (head, 0);
            }
            Some(waits)
        }
    }

    /// Takes the lanes' news to their cells, and the values that come of it further, while that keeps enough lanes busy.
    #[inline(always)]
    fn deliver_news(&mut self) -> Option<()> {
        let mut least = 1;
        loop {
            let has_news = self.link != Link::NONE;
            let is_unusual = if has_news { self.link.leads_away() } else { self.lender.has_answer() };
            if warp::any(FULL_MASK, is_unusual) {
                self.exchange_values()?;
            }
            if warp::ballot(FULL_MASK, self.link != Link::NONE).count_ones() < least {
                return Some(());
            }
            self.resume()?;
            least = if self.tasks.len() == 0 { 1 } else { BUSY_LANES };
        }
    }

    /// Takes in answers from other workers, and sends off values that are for them or for a root.
    #[inline(always)]
    fn exchange_values(&mut self) -> Option<()> {
        let freed = self.lender.take_answer(self.run.pool, &mut self.link, &mut self.value);
        self.free_cells(freed)?;
        let link = self.link;
        if link.leads_away() {
            self.link = Link::NONE;
            let root = self.root(link.place());
            // SAFETY: a link is used once. A void one reaches its root after the last word has been written.
            unsafe {
                match link.is(Kind::Loan) {
                    true => lending::answer(self.run.pool, link, self.value),
                    false => {
                        (*root).recursion.finish(if link.is_void() { (*root).last_word } else { self.value })
                    }
                }
            }
        }
        is_whole_warp().then_some(())?;
        let finished = warp::ballot(FULL_MASK, link.is(Kind::Root)).count_ones();
        if finished > 0 && warp::lane_id() == 0 {
            self.run.finish_roots(finished);
        }
        Some(())
    }

    /// Gives each cell the news that lanes have for it. All their links must lead to this worker's cells.
    #[inline(always)]
    fn resume(&mut self) -> Option<()> {
        let (link, own) = (self.link, 1 << warp::lane_id());
        let (place, cell) = (link.place(), self.run.pool.at::<Cell<R>>(link.place()));
        let rivals = sys::lanes_with(place);
        let (makers, voids) = (warp::ballot(FULL_MASK, link.is(Kind::More)), warp::ballot(FULL_MASK, link.is_void()));
        // One lane polls for all. Where it cannot, values come first, or a wide fork would make children faster
        // than it takes their values.
        let first = if Values::<R::Value>::TRAVEL || rivals & !makers == 0 { rivals } else { rivals & !makers };
        let is_first = place != 0 && first.trailing_zeros() == warp::lane_id();
        let heard = if Values::<R::Value>::TRAVEL { rivals } else { own };
        if Values::<R::Value>::TRAVEL || is_first {
            self.link = Link::NONE;
        }
        // This also orders the cell's earlier writes, which may be another lane's.
        Values::lay_out(self.value);

        let mut head = Head { link: Link::NONE, root: 0, awaited: 0 };
        let mut news = News {
            terms: Values::of(heard & !makers, self.value),
            wants_more: heard & makers != 0,
            ..News::of(if link.is_of_pair() { Cause::Pair } else { Cause::Terms })
        };
        let (mut is_due, mut is_dropped) = (false, false);
        // SAFETY: a cell holds its call for as long as a link leads to it, and only its first lane goes there. A
        // `join` with one link left has had the other's value.
        unsafe {
            if is_first {
                let early;
                (head, early) = ((*cell).head, (*cell).early);
                if crate::tuning::PREFETCH == 1 { sys::touch(cell.add(1).byte_sub(16).cast()); }
                self.prefetch(head.link);
                head.link = head.link.void_if(heard & voids != 0);
                head.awaited -= heard.count_ones();
                if head.link.is_void() {
                    is_dropped = head.awaited == 0;
                    (*cell).head = head;
                } else if !link.is_of_pair() {
                    is_due = true;
                } else if head.awaited > 0 {
                    ((*cell).head.awaited, (*cell).early) = (head.awaited, MaybeUninit::new(self.value));
                } else {
                    let other = Values::of(heard & !own, self.value).next().unwrap_or_else(|| early.assume_init());
                    news.pair = if link.is(Kind::First) { (self.value, other) } else { (other, self.value) };
                    is_due = true;
                }
            }
            if is_dropped {
                (&raw mut (*cell).call).drop_in_place();
                self.link = head.link;
            }
            let waits = self.advance(is_due, cell, place, &mut head, news)?;
            if waits {
                (*cell).head.awaited = head.awaited;
            }
            self.free_cells(place.only_if(is_dropped || (is_due && !waits)))
        }
    }

    /// Each lane that `is_due` polls its call, and again for as long as that has children to make and tasks are
    /// scarce. True if the task then waits. One that has ended gives its lane news for its parent.
    ///
    /// # Safety
    ///
    /// As for [`Cell::poll`], on those lanes. The children's links will lead to `place`.
    #[inline(always)]
    unsafe fn advance(
        &mut self,
        mut is_due: bool,
        cell: *mut Cell<R>,
        place: u32,
        head: &mut Head,
        mut news: News<R::Value>,
    ) -> Option<bool> {
        let mut waits = false;
        loop {
            let mut brood = Brood::none();
            if is_due {
                // SAFETY: the caller's promise.
                let progress = unsafe { Cell::poll(cell, head, news) };
                self.joins = self.joins.wrapping_add(progress.forks);
                (waits, brood) = (progress.waits, progress.brood);
                if progress.stops {
                    self.stop(*head, progress.value);
                } else if !waits {
                    (self.link, self.value) = (head.link, sys::in_registers(progress.value));
                }
            }
            is_whole_warp().then_some(())?;
            is_due = self.push_children(brood, place, head.root)?;
            if sys::is_never(is_due) || !warp::any(FULL_MASK, is_due) {
                return Some(waits);
            }
            head.awaited -= u32::from(is_due);
            news = News::of(Cause::Terms);
        }
    }

    /// One lane's task has stopped its recursion.
    #[inline(always)]
    fn stop(&mut self, head: Head, value: R::Value) {
        if self.stop_flag(head.root).swap(1, Relaxed) == 0 {
            // SAFETY: only this lane writes it, and it is read once all of the root's tasks have ended.
            unsafe { (*self.root(head.root)).last_word = value };
            self.run.has_stops().store(1, Relaxed);
        }
        (self.link, self.has_seen_stops) = (head.link.void_if(true), true);
    }

    /// True for a lane whose fork is to make more children at once. With tasks enough, it waits below those it has made.
    #[inline(always)]
    fn push_children(&mut self, brood: Brood<R::Task>, parent: u32, root: u32) -> Option<bool> {
        if sys::is_never(brood.len > 0) || !warp::any(FULL_MASK, brood.len > 0) {
            return Some(false);
        }
        let ample = if self.has_seen_askers { AMPLE_TASKS_WITH_ASKERS } else { AMPLE_TASKS };
        let (pool, must_wait) = (self.run.pool, brood.has_more && self.tasks.len() >= ample);
        let item = |kind, task| move || Item { link: Link::new(parent, kind), root, task };
        let (first, second) = if brood.is_pair { (Kind::First, Kind::Second) } else { (Kind::Term, Kind::Term) };
        self.tasks.reserve::<3>(pool)?;
        // SAFETY: it was just reserved.
        unsafe {
            self.tasks.put(pool, must_wait, item(Kind::More, brood.first));
            self.tasks.put(pool, brood.len > 1, item(second, brood.second));
            self.tasks.put(pool, brood.len > 0, item(first, brood.first));
        }
        Some(brood.has_more && !must_wait)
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
