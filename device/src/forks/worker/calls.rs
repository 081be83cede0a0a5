//! A worker's own work: it starts tasks, and resumes them with their children's values.

use core::mem::MaybeUninit;

use super::Worker;
use crate::atomic::Ordering::Relaxed;
use crate::forks::cell::{Cell, Head, Item, Kind, Link, Recursion};
use crate::forks::deque::Entry;
use crate::forks::tasks::{Brood, Cause, News};
use crate::forks::values::Values;
use crate::forks::{chunks, lending};
use crate::sharing::is_whole_warp;
use crate::sys::check::Fork;
use crate::sys::{self, on_cpu};
use crate::tuning::{AMPLE_TASKS, AMPLE_TASKS_WITH_ASKERS, BUSY_LANES, MOVED_CELL_BYTES};
use crate::warp::{self, FULL_MASK};

impl<R: Recursion> Worker<R> {
    /// Each lane with no news starts one of the newest tasks.
    #[inline(always)]
    pub(super) fn start_tasks(&mut self) -> Option<()> {
        if self.tasks.len() == 0 {
            return Some(());
        }
        let is_free = self.link == Link::NONE;
        self.find_spares(is_free)?;
        let mut item = self.tasks.pop(self.run.pool, is_free);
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
        let mut head = Head { link: item.link, root: item.root, ..Head::NONE };
        // SAFETY: the caller's promise, and a root's closures do not change.
        unsafe {
            if item.is_some() {
                self.started = self.started.wrapping_add(1);
                on_cpu!(let running = item.fork.strand(0).enter(sys::Role::Body););
                (&raw mut (*cell).call).write((*self.root(item.root)).recursion.call(item.task));
                on_cpu!(head.strand = running.keep(););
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
    pub(super) fn deliver_news(&mut self) -> Option<()> {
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
                        on_cpu!(let _running = (*root).fork.last_closure().enter(sys::Role::Body););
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
        let (makers, voids) =
            (warp::ballot(FULL_MASK, link.is(Kind::More)), warp::ballot(FULL_MASK, link.is_void()));
        // One lane polls for all. Where it cannot, values come first, or a wide fork would make children faster
        // than it takes their values.
        let first =
            if Values::<R::Value>::TRAVEL || rivals & !makers == 0 { rivals } else { rivals & !makers };
        let is_first = place != 0 && first.trailing_zeros() == warp::lane_id();
        let heard = if Values::<R::Value>::TRAVEL { rivals } else { own };
        if Values::<R::Value>::TRAVEL || is_first {
            self.link = Link::NONE;
        }
        // This also orders the cell's earlier writes, which may be another lane's.
        Values::lay_out(self.value);

        let mut head = Head::NONE;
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
                // A store leaves nothing in the nearest cache, and the poll would miss it field by field.
                sys::preload(cell.cast(), size_of::<Cell<R>>().min(MOVED_CELL_BYTES));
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
                    let other =
                        Values::of(heard & !own, self.value).next().unwrap_or_else(|| early.assume_init());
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
            let (mut brood, mut fork) = (Brood::none(), Fork::NONE);
            if is_due {
                // SAFETY: the caller's promise.
                let progress = unsafe { Cell::poll(cell, head, news) };
                self.joins = self.joins.wrapping_add(progress.forks);
                (waits, brood, fork) = (progress.waits, progress.brood, progress.fork);
                if progress.stops {
                    self.stop(*head, progress.value);
                } else if !waits {
                    (self.link, self.value) = (head.link, sys::in_registers(progress.value));
                }
            }
            is_whole_warp().then_some(())?;
            is_due = self.push_children(brood, fork, place, head.root)?;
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
    fn push_children(&mut self, brood: Brood<R::Task>, fork: Fork, parent: u32, root: u32) -> Option<bool> {
        if sys::is_never(brood.len > 0) || !warp::any(FULL_MASK, brood.len > 0) {
            return Some(false);
        }
        let ample = if self.has_seen_askers { AMPLE_TASKS_WITH_ASKERS } else { AMPLE_TASKS };
        let (pool, must_wait) = (self.run.pool, brood.has_more && self.tasks.len() >= ample);
        let item = |kind, task| move || Item { link: Link::new(parent, kind), root, fork, task };
        let (first, second) =
            if brood.is_pair { (Kind::First, Kind::Second) } else { (Kind::Term, Kind::Term) };
        self.tasks.reserve::<3>(pool)?;
        // SAFETY: it was just reserved.
        unsafe {
            self.tasks.put(pool, must_wait, item(Kind::More, brood.first));
            self.tasks.put(pool, brood.len > 1, item(second, brood.second));
            self.tasks.put(pool, brood.len > 0, item(first, brood.first));
        }
        Some(brood.has_more && !must_wait)
    }
}
