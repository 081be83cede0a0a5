//! The streams that a child grid can go into, and events between them.
//!
//! Beside CUDA's own handles, each ordered stream and event carries a logical clock. It orders the
//! launches that CUDA never sees because they wait in the queue.

use core::cell::Cell;
use core::marker::PhantomData;

use crate::abi::Class;
use crate::admission;
use crate::atomic::Ordering::Relaxed;
use crate::runtime::{Scope, context};
use crate::sys::check::Token;
use crate::sys::{self, RawStream, on_cpu, token};

/// The child starts as soon as it can, in no order with any other. This is the cheapest launch.
#[derive(Clone, Copy, Debug)]
pub struct FireAndForget;

/// The child starts once the launching grid and all its other work are complete, and sees their
/// writes. The tail launches of a grid run one after another.
#[derive(Clone, Copy, Debug)]
pub struct Tail;

/// The launching block's own stream: the child starts once the block's earlier launches into it are
/// complete. It is the default in CUDA C++.
#[derive(Clone, Copy, Debug)]
pub struct BlockStream;

/// An ordered stream of the calling thread's own, from [`Scope::stream`]. Launch into `&stream`.
/// Dropping it cancels nothing.
pub struct Stream(Handle);

/// A point in one ordered stream that another can wait for, from [`Scope::record`].
pub struct Event(Handle);

struct Handle {
    /// None if the budget was gone, after which every launch is queued.
    raw: Option<u64>,
    clock: Cell<u32>,
    #[cfg_attr(target_arch = "nvptx64", allow(dead_code, reason = "only the checker reads it"))]
    token: Token,
    /// CUDA's handles mean nothing outside the grid that made them.
    _not_send: PhantomData<*mut ()>,
}

impl Handle {
    fn create(create: impl FnOnce() -> Option<u64>, clock: u32, token: Token) -> Self {
        on_cpu!(let _role = sys::Role::Scheduler.assume(););
        let raw = admission::take_for_runtime().then(create).flatten();
        if raw.is_none() {
            admission::close_epoch();
        }
        Self { raw, clock: Cell::new(clock), token, _not_send: PhantomData }
    }
}

impl Scope {
    /// Makes a named stream.
    pub fn stream(self) -> Stream {
        Stream(Handle::create(sys::create_stream, 0, token!(sys::check::create_stream())))
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        on_cpu!(sys::check::destroy_stream(self.0.token););
        if let Some(stream) = self.0.raw {
            // SAFETY: this value owns the handle.
            unsafe { sys::destroy_stream(stream) };
        }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        on_cpu!(sys::check::destroy_event(self.0.token););
        if let Some(event) = self.0.raw {
            // SAFETY: this value owns the handle.
            unsafe { sys::destroy_event(event) };
        }
    }
}

/// Where one launch goes.
pub struct Place {
    pub(crate) class: Class,
    pub(crate) stream: RawStream,
    pub(crate) position: u32,
    /// That of a named stream.
    #[cfg_attr(target_arch = "nvptx64", expect(dead_code, reason = "only the checker reads it"))]
    token: Token,
}

impl Place {
    pub(crate) const LEVELS: Self =
        Self { class: Class::Levels, stream: RawStream::Tail, position: 0, token: Token::NONE };

    /// None for a grid of the scheduler's own.
    #[cfg(not(target_arch = "nvptx64"))]
    pub(crate) fn for_checker(&self) -> Option<sys::check::Queue> {
        use sys::check::Queue;
        match self.class {
            Class::FireAndForget => Some(Queue::FireAndForget),
            Class::Tail => Some(Queue::Tail),
            Class::Block | Class::Named => Some(Queue::Ordered(self.token)),
            Class::Ranges | Class::Levels => None,
        }
    }
}

mod sealed {
    pub trait Stream {
        fn next_place(&self) -> super::Place;
    }

    pub trait Ordered {
        fn raw(&self) -> crate::sys::RawStream;
        /// The block's stream has none.
        fn token(&self) -> super::Token;
        /// Moves the clock up to `at_least`, and gives it.
        fn advance(&self, at_least: u32) -> u32;
    }
}

/// What a launch can go into: [`FireAndForget`], [`Tail`], [`BlockStream`] or a `&`[`Stream`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a stream",
    note = "name one: `FireAndForget`, `Tail`, `BlockStream`, or `&stream` from `scope.stream()`"
)]
pub trait LaunchStream: sealed::Stream {}

impl LaunchStream for FireAndForget {}
impl LaunchStream for Tail {}
impl LaunchStream for BlockStream {}
impl LaunchStream for &Stream {}

impl sealed::Stream for FireAndForget {
    #[inline(always)]
    fn next_place(&self) -> Place {
        Place { class: Class::FireAndForget, stream: RawStream::FireAndForget, ..Place::LEVELS }
    }
}

impl sealed::Stream for Tail {
    #[inline(always)]
    fn next_place(&self) -> Place {
        Place { class: Class::Tail, ..Place::LEVELS }
    }
}

impl sealed::Stream for BlockStream {
    #[inline(always)]
    fn next_place(&self) -> Place {
        Place {
            class: Class::Block,
            stream: RawStream::Block,
            position: context::stream_clock().fetch_add(1, Relaxed),
            token: Token::NONE,
        }
    }
}

impl sealed::Stream for &Stream {
    #[inline(always)]
    fn next_place(&self) -> Place {
        let position = self.0.clock.replace(self.0.clock.get() + 1);
        Place { class: Class::Named, stream: sealed::Ordered::raw(self), position, token: self.0.token }
    }
}

/// A stream that events work on: [`BlockStream`] or a `&`[`Stream`].
#[diagnostic::on_unimplemented(
    message = "events do not work on `{Self}`",
    note = "CUDA has no events on the tail and fire-and-forget streams; use `BlockStream` or `&stream`"
)]
pub trait OrderedStream: LaunchStream + sealed::Ordered {}

impl OrderedStream for BlockStream {}
impl OrderedStream for &Stream {}

impl sealed::Ordered for BlockStream {
    fn raw(&self) -> RawStream {
        RawStream::Block
    }

    fn token(&self) -> Token {
        Token::NONE
    }

    fn advance(&self, at_least: u32) -> u32 {
        context::stream_clock().fetch_max(at_least, Relaxed).max(at_least)
    }
}

impl sealed::Ordered for &Stream {
    #[inline(always)]
    fn raw(&self) -> RawStream {
        // Without a handle the epoch is closed, so CUDA never sees the stand-in.
        self.0.raw.map_or(RawStream::Block, RawStream::Named)
    }

    fn token(&self) -> Token {
        self.0.token
    }

    fn advance(&self, at_least: u32) -> u32 {
        self.0.clock.update(|clock| clock.max(at_least));
        self.0.clock.get()
    }
}

impl Scope {
    /// Gives an event that happens when all that is in `stream` now is complete.
    pub fn record(self, stream: impl OrderedStream) -> Event {
        let token = token!(sys::check::record_event(stream.token()));
        let event = Event(Handle::create(sys::create_event, stream.advance(0), token));
        // SAFETY: this thread made both handles, and still owns them.
        if event.0.raw.is_some_and(|event| !unsafe { sys::record_event(event, stream.raw()) }) {
            admission::close_epoch();
        }
        event
    }

    /// Makes all that goes into `stream` from now on wait for `event`. The caller does not wait.
    pub fn wait_event(self, stream: impl OrderedStream, event: &Event) {
        on_cpu! {
            let _role = sys::Role::Scheduler.assume();
            sys::check::wait_event(stream.token(), event.0.token);
        }
        stream.advance(event.0.clock.get());
        // SAFETY: this thread made both handles, and still owns them.
        let waits = |event| admission::take_for_runtime() && unsafe { sys::wait_event(stream.raw(), event) };
        if !event.0.raw.is_some_and(waits) {
            admission::close_epoch();
        }
    }
}
