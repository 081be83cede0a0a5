//! A worker's dealings with the others: it lends them tasks, and gets the values back. Every method of
//! [`Lender`] needs all 32 lanes.

use core::marker::PhantomData;

use super::cell::{Item, Kind, Link, Recursion};
use super::deque::Entry;
use super::pool::{self, Pool};
use super::run::Run;
use crate::atomic::Atomic;
use crate::sharing::gifts::{Inbox, Tray};
use crate::sharing::offer::on_one_lane;
use crate::warp::{self, FULL_MASK, WARP_SIZE, rank_in};
use crate::{sys, thread};

/// Stands, in a cell of the giver's, for a task that it has given away.
#[repr(C, align(16))]
pub struct Loan<V> {
    /// The task's own link, which the receiver may make void.
    link: Link,
    /// The place of the inbox for the answer.
    inbox: u32,
    /// The answer that came before this one.
    next: u32,
    value: V,
}

/// What a worker has once it has given anything.
#[repr(C)]
struct Desk<T> {
    /// One for each lane, so that 32 answers can be read at once.
    inboxes: [u32; WARP_SIZE as usize],
    tray: u32,
    items: [Item<T>; WARP_SIZE as usize],
}

pub struct Lender<R> {
    /// Its place, or 0.
    desk: u32,
    /// Tasks that were given away, and whose answers have not been read.
    lent: u32,
    /// The first of the answers that this lane has taken from its inbox, or 0.
    answers: u32,
    has_asked: bool,
    recursion: PhantomData<R>,
}

/// The calling worker's number in its run.
#[inline(always)]
pub fn own_number() -> u32 {
    thread::index_1d() / WARP_SIZE
}

#[inline(always)]
fn word(pool: Pool, place: u32) -> Atomic<u32> {
    // SAFETY: callers give the place of an inbox or a tray, which last as long as the run and are only used atomically.
    unsafe { Atomic::global(pool.at(place)) }
}

#[inline(always)]
fn tray(pool: Pool, desk: u32) -> Tray {
    Tray(word(pool, desk + 4 * WARP_SIZE))
}

/// Sends the value of a task that was a gift back to its giver.
///
/// # Safety
///
/// `link` must be of [`Kind::Loan`], and must not be used again.
#[inline(always)]
pub unsafe fn answer<V>(pool: Pool, link: Link, value: V) {
    let loan = pool.at::<Loan<V>>(link.place());
    // SAFETY: the giver leaves the loan alone until it finds it in the inbox.
    unsafe {
        ((*loan).link, (*loan).value) = ((*loan).link.void_if(link.is_void()), value);
        Inbox(word(pool, (*loan).inbox)).send(link.place(), |next| (*loan).next = next);
    }
}

impl<R: Recursion> Lender<R> {
    pub const NEW: Self = Self { desk: 0, lent: 0, answers: 0, has_asked: false, recursion: PhantomData };

    #[inline(always)]
    fn own_inbox(&self) -> u32 {
        self.desk + 4 * warp::lane_id()
    }

    /// The `nth` place on the tray of the worker with this `desk`.
    #[inline(always)]
    fn item_on(pool: Pool, desk: u32, nth: u32) -> *mut Item<R::Task> {
        let offset = core::mem::offset_of!(Desk<R::Task>, items) as u32;
        pool.at::<Item<R::Task>>(desk + offset).wrapping_add(nth as usize)
    }

    #[inline(always)]
    pub fn ask(&mut self, run: Run) {
        if !self.has_asked && warp::lane_id() == 0 {
            run.requests().ask(own_number());
        }
        self.has_asked = true;
    }

    #[inline(always)]
    pub fn has_asked(&self) -> bool {
        self.has_asked
    }

    /// Whether [`read_mail`](Self::read_mail) is likely to find something, for a worker that has asked.
    #[inline(always)]
    pub fn has_mail(&self, run: Run) -> bool {
        let has_answer = self.lent > 0 && !Inbox(word(run.pool, self.own_inbox())).is_empty();
        let has_gift = warp::lane_id() == 0 && run.requests().has_gift(own_number());
        warp::any(FULL_MASK, has_answer | has_gift)
    }

    /// Looks into the inboxes, and gives the lane's part of a gift, if one has come.
    #[inline(always)]
    pub fn read_mail(&mut self, run: Run) -> Item<R::Task> {
        if self.lent > 0 && self.answers == 0 {
            self.answers = Inbox(word(run.pool, self.own_inbox())).take();
        }
        let receive = || run.requests().receive(own_number()).unwrap_or(0);
        let giver = if self.has_asked { on_one_lane(receive) } else { 0 };
        if giver == 0 {
            return Item::none();
        }
        self.has_asked = false;
        warp::sync_warp(FULL_MASK);
        let (lane, tray) = (warp::lane_id(), tray(run.pool, giver));
        let item = if lane < tray.len() {
            // SAFETY: the giver has laid out that many, and leaves them until the tray is emptied.
            unsafe { Self::item_on(run.pool, giver, lane).read() }
        } else {
            Item::none()
        };
        warp::sync_warp(FULL_MASK);
        if lane == 0 {
            tray.empty();
        }
        item
    }

    #[inline(always)]
    pub fn has_answer(&self) -> bool {
        self.answers != 0
    }

    /// A lane with no `link` gets that of an answer and its `value`, if it has one. Gives the cell that this frees, or 0.
    #[inline(always)]
    pub fn take_answer(&mut self, pool: Pool, link: &mut Link, value: &mut R::Value) -> u32 {
        let place = self.answers.only_if(*link == Link::NONE);
        self.lent -= warp::ballot(FULL_MASK, place != 0).count_ones();
        if place != 0 {
            // SAFETY: it came through this lane's inbox.
            let loan = unsafe { pool.at::<Loan<R::Value>>(place).read() };
            (self.answers, *link, *value) = (loan.next, loan.link, sys::in_registers(loan.value));
        }
        place
    }

    /// A worker that seems to be asking, among 32 that `salt` picks. If every worker saw every request, they
    /// would all fight over the few that a busy run has.
    #[inline(always)]
    pub fn find_asker(run: Run, salt: u32) -> Option<u32> {
        let random = (own_number() ^ salt.rotate_left(13)).wrapping_mul(0x9e37_79b1) >> 16;
        let bit = (random * run.workers().min(64)) >> 16;
        let lanes = warp::ballot(FULL_MASK, run.requests().asking(warp::lane_id()) >> bit & 1 == 1);
        (lanes != 0).then(|| 64 * ((lanes.rotate_right(random % 32).trailing_zeros() + random) % 32) + bit)
    }

    /// Whether this worker has taken on the request of `asker`, and so must [`give`](Self::give). With no memory,
    /// it gives nothing.
    #[inline(always)]
    pub fn accept(&mut self, run: Run, asker: u32) -> Option<bool> {
        if self.desk == 0 {
            self.desk = pool::take_for_warp(size_of::<Desk<R::Task>>() as u64)?;
            // SAFETY: no other worker knows of the desk yet.
            unsafe { run.pool.at::<u32>(self.own_inbox()).write(0) };
            if warp::lane_id() == 0 {
                tray(run.pool, self.desk).empty();
            }
        }
        let accept = || u32::from(tray(run.pool, self.desk).is_empty() && run.requests().accept(asker));
        let is_accepted = on_one_lane(accept) != 0;
        warp::sync_warp(FULL_MASK);
        Some(is_accepted)
    }

    /// Gives the lanes' tasks away, each with a free cell to stand for it.
    ///
    /// # Safety
    ///
    /// The request of `asker` must just have been accepted, and the cells must be large enough for a [`Loan`].
    #[inline(always)]
    pub unsafe fn give(&mut self, run: Run, asker: u32, item: Item<R::Task>, cell: u32) {
        let lanes = warp::ballot(FULL_MASK, item.is_some());
        if item.is_some() {
            let loan = run.pool.at::<Loan<R::Value>>(cell);
            // SAFETY: the caller's promise, and the tray was found empty.
            unsafe {
                ((*loan).link, (*loan).inbox) = (item.link, self.own_inbox());
                Self::item_on(run.pool, self.desk, rank_in(lanes))
                    .write(Item { link: Link::new(cell, Kind::Loan), ..item });
            }
        }
        self.lent += lanes.count_ones();
        warp::sync_warp(FULL_MASK);
        if warp::lane_id() == 0 {
            tray(run.pool, self.desk).fill(lanes.count_ones());
            run.requests().give(asker, self.desk);
        }
    }
}
