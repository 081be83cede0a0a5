//! A task that has started. It lies in a *cell* of its worker's memory until it has its value.

use core::mem::MaybeUninit;
use core::pin::Pin;
use core::task::Poll;

use bytemuck::Pod;

use super::deque::Entry;
use super::tasks::{Brood, Exchange, News};
use crate::sys::check::{Fork, Token};
use crate::sys::{on_cpu, token};

/// The two closures of one call of `recurse`.
pub trait Recursion: Copy + Send + 'static {
    type Task: Pod;
    type Value: Pod;
    type Call: Future<Output = Self::Value>;

    fn call(self, task: Self::Task) -> Self::Call;

    fn finish(self, value: Self::Value);
}

/// Where news goes: a place in the task memory, with a [`Kind`] and a flag in its four low bits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Link(u32);

#[derive(Clone, Copy)]
pub enum Kind {
    /// To a cell, from the first or the second child of a `join`.
    First = 0,
    Second = 1,
    /// To a cell, from a child of a `reduce`.
    Term = 2,
    /// To a cell, which is to make more children.
    More = 3,
    /// To the worker that gave the task away.
    Loan = 4,
    Root = 5,
}

impl Link {
    pub const NONE: Self = Self(0);
    const VOID: u32 = 8;

    #[inline(always)]
    pub fn new(place: u32, kind: Kind) -> Self {
        Self(place | kind as u32)
    }

    #[inline(always)]
    pub fn place(self) -> u32 {
        self.0 & !15
    }

    #[inline(always)]
    pub fn is(self, kind: Kind) -> bool {
        self.0 & 7 == kind as u32
    }

    /// Whether it is a child's of a `join`.
    #[inline(always)]
    pub fn is_of_pair(self) -> bool {
        self.0 & 6 == 0
    }

    /// Whether it leads to no cell of this worker's.
    #[inline(always)]
    pub fn leads_away(self) -> bool {
        self.0 & Kind::Loan as u32 != 0
    }

    /// Whether it brings no value, since its recursion was stopped.
    #[inline(always)]
    pub fn is_void(self) -> bool {
        self.0 & Self::VOID != 0
    }

    #[inline(always)]
    pub fn void_if(self, is_void: bool) -> Self {
        Self(self.0 | if is_void { Self::VOID } else { 0 })
    }
}

/// A task that has not started, or with a link of [`Kind::More`], a fork that has more children to make.
#[repr(C, align(16))]
#[derive(Clone, Copy)]
pub struct Item<T> {
    pub link: Link,
    /// The place of its root.
    pub root: u32,
    pub fork: Fork,
    pub task: T,
}

impl<T: Pod> Entry for Item<T> {
    #[inline(always)]
    fn none() -> Self {
        Self { link: Link::NONE, root: 0, fork: Fork::NONE, task: T::zeroed() }
    }

    #[inline(always)]
    fn is_some(&self) -> bool {
        self.link != Link::NONE
    }
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Head {
    /// Void once a child has been, and then the task is never polled again.
    pub link: Link,
    pub root: u32,
    /// How many links lead to this cell.
    pub awaited: u32,
    /// The task, as the checker knows it.
    pub strand: Token,
}

impl Head {
    pub const NONE: Self = Self { link: Link::NONE, root: 0, awaited: 0, strand: Token::NONE };
}

#[repr(C, align(16))]
pub struct Cell<R: Recursion> {
    pub head: Head,
    /// The value of whichever child of a `join` has ended first. The call is polled only once it can have both.
    pub early: MaybeUninit<R::Value>,
    pub call: R::Call,
}

/// What came of a poll. Unless the task waits, its cell is free.
pub struct Progress<T, V> {
    pub waits: bool,
    /// The children that it has made, if it waits.
    pub brood: Brood<T>,
    pub fork: Fork,
    /// Whether it has stopped its recursion.
    pub stops: bool,
    /// Its own, or the one that it has stopped with.
    pub value: V,
    /// How many it has begun.
    pub forks: u32,
}

impl<R: Recursion> Cell<R> {
    /// Polls the call in `cell`, and counts its new children in `head`.
    ///
    /// # Safety
    ///
    /// The cell must hold a call that is not done, and which no other thread uses meanwhile.
    #[inline(always)]
    pub unsafe fn poll(
        cell: *mut Self,
        head: &mut Head,
        news: News<R::Value>,
    ) -> Progress<R::Task, R::Value> {
        let exchange = Exchange::new(news, head.awaited > 0);
        on_cpu!(let running = crate::sys::check::Strand::resume(head.strand, crate::sys::Role::Body););
        // SAFETY: the caller's promise, and a call stays in its cell until it is dropped.
        let polled = exchange.poll(unsafe { Pin::new_unchecked(&mut (*cell).call) });
        let (brood, stops) = (exchange.brood.get(), exchange.stops.get());
        head.awaited += brood.len + u32::from(brood.has_more);
        let (is_sound, waits, value) = match polled {
            Poll::Ready(value) => (head.awaited == 0 && !stops, false, value),
            Poll::Pending => ((head.awaited == 0) == stops, !stops, exchange.last_word.get()),
        };
        crate::runtime::require!(
            is_sound && !exchange.has_news(),
            "a task must await each of its forks to its end, and can await nothing else"
        );
        if !waits {
            // SAFETY: as above, and nothing leads to the cell any more.
            unsafe { (&raw mut (*cell).call).drop_in_place() };
        }
        let fork = token!(Fork::of_tasks(brood.len));
        on_cpu!(if waits {
            running.keep();
        });
        Progress { waits, brood, fork, stops, value, forks: exchange.forks.get() }
    }
}
