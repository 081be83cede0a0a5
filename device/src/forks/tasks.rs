//! What a task's body awaits, and how that talks to the worker that polls it.

use core::any::TypeId;
use core::cell::Cell;
use core::fmt;
use core::future::poll_fn;
use core::marker::PhantomData;
use core::mem::ManuallyDrop;
use core::pin::Pin;
use core::task::{Context, Poll, RawWaker, RawWakerVTable, Waker};

use bytemuck::Pod;

use super::values::Values;
use crate::reduction::Reducer;
use crate::sys::{self, on_cpu};

/// Lets the body of [`Scope::recurse`](crate::Scope::recurse) fork tasks of type `T`, whose values are `V`s.
///
/// The same body runs each child. A fork does nothing until it is awaited.
///
/// # Panics
///
/// A task may fork any number of times, but must await one fork to its end before it begins the next, and can
/// wait for nothing else. It may await an `async fn` that forks.
pub struct Tasks<T, V>(PhantomData<fn(T) -> V>);

impl<T, V> Clone for Tasks<T, V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, V> Copy for Tasks<T, V> {}

impl<T, V> fmt::Debug for Tasks<T, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Tasks")
    }
}

impl<T: Pod, V: Pod> Tasks<T, V> {
    #[inline(always)]
    pub(super) fn new() -> Self {
        Self(PhantomData)
    }

    /// Runs two tasks, perhaps at once, and gives their values in the same order.
    #[inline(always)]
    pub fn join(self, first: T, second: T) -> impl Future<Output = (V, V)> {
        let mut is_new = true;
        poll_fn(
            #[inline(always)]
            move |context| {
                let exchange = Exchange::<T, V>::of(context);
                if is_new {
                    exchange.begin_fork();
                    is_new = false;
                    exchange.brood.set(Brood { first, second, len: 2, is_pair: true, has_more: false });
                } else if exchange.takes_news(Cause::Pair) {
                    on_cpu!(sys::check::join(););
                    return Poll::Ready(exchange.news.pair);
                }
                Poll::Pending
            },
        )
    }

    /// Runs any number of tasks, and combines their values in no fixed order. With none, it gives the reduction's
    /// identity.
    ///
    /// `children` is advanced as workers need tasks, so a wide fork takes no more memory than a narrow one. One
    /// thread at a time advances it, so keep that cheap, and leave the work of making a child to the child.
    #[inline(always)]
    pub fn reduce<I: IntoIterator<Item = T>, R: Reducer<V>>(
        self,
        children: I,
        _: R,
    ) -> impl Future<Output = V> {
        let (mut children, mut total, mut is_new) = (children.into_iter(), R::NOTHING, true);
        poll_fn(
            #[inline(always)]
            move |context| {
                let exchange = Exchange::<T, V>::of(context);
                let wants_more = if is_new {
                    exchange.begin_fork();
                    is_new = false;
                    true
                } else if exchange.takes_news(Cause::Terms) {
                    total = exchange.news.terms.fold(total, |total, value| R::merge(total, R::start(value)));
                    exchange.news.wants_more
                } else {
                    return Poll::Pending;
                };
                if wants_more && let Some(first) = children.next() {
                    let second = children.next();
                    let has_more = second.is_some() && children.size_hint().1 != Some(0);
                    let len = 1 + u32::from(second.is_some());
                    let second = second.unwrap_or(first);
                    exchange.brood.set(Brood { first, second, len, is_pair: false, has_more });
                    return Poll::Pending;
                }
                on_cpu!(if !exchange.is_waiting {
                    sys::check::join();
                });
                if exchange.is_waiting { Poll::Pending } else { Poll::Ready(R::result(total)) }
            },
        )
    }

    /// Ends this root's whole recursion, with `value` as the root's. Other roots go on.
    ///
    /// The `await` never returns, and nor does that of any task above this one. Tasks elsewhere in the tree may
    /// run a little longer. If several stop, one of their values is taken.
    #[inline(always)]
    pub fn stop(self, value: V) -> impl Future<Output = V> {
        poll_fn(
            #[inline(always)]
            move |context| {
                let exchange = Exchange::<T, V>::of(context);
                exchange.assert_no_fork();
                exchange.stops.set(true);
                exchange.last_word.set(value);
                Poll::Pending
            },
        )
    }
}

/// Why a task is polled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    Start,
    /// Its `join` has both values.
    Pair,
    /// Its `reduce` has some values, or is to make more children.
    Terms,
}

/// A [`Cause`] and what goes with it. It is no enum for the reason given at [`Entry`](super::deque::Entry).
#[derive(Clone, Copy)]
pub struct News<V> {
    pub cause: Cause,
    pub pair: (V, V),
    pub terms: Values<V>,
    pub wants_more: bool,
}

impl<V: Pod> News<V> {
    #[inline(always)]
    pub fn of(cause: Cause) -> Self {
        Self { cause, pair: (V::zeroed(), V::zeroed()), terms: Values::of(0, V::zeroed()), wants_more: true }
    }
}

/// The children that one poll has made.
#[derive(Clone, Copy)]
pub struct Brood<T> {
    pub first: T,
    pub second: T,
    /// How many of those two are children.
    pub len: u32,
    /// Whether they are a `join`'s.
    pub is_pair: bool,
    pub has_more: bool,
}

impl<T: Pod> Brood<T> {
    #[inline(always)]
    pub fn none() -> Self {
        Self { first: T::zeroed(), second: T::zeroed(), len: 0, is_pair: false, has_more: false }
    }
}

/// What passes between a worker and a task during one poll. The task finds it through its waker.
#[repr(C)]
pub struct Exchange<T, V> {
    /// It comes first, so that it can be read whatever the other types are.
    types: TypeId,
    /// Whether the task has more news to come after this.
    is_waiting: bool,
    news: News<V>,
    /// Whether no fork has taken it yet.
    has_news: Cell<bool>,
    pub brood: Cell<Brood<T>>,
    /// Whether the task has stopped its recursion, and with what value.
    pub stops: Cell<bool>,
    pub last_word: Cell<V>,
    /// How many the poll has begun. All but the last had no children.
    pub forks: Cell<u32>,
}

/// A clone does not keep the pointer, so nothing can reach an exchange after its poll.
static WAKER: RawWakerVTable =
    RawWakerVTable::new(|_| RawWaker::new(core::ptr::null(), Waker::noop().vtable()), |_| {}, |_| {}, |_| {});

impl<T: Pod, V: Pod> Exchange<T, V> {
    #[inline(always)]
    pub fn new(news: News<V>, is_waiting: bool) -> Self {
        Self {
            types: TypeId::of::<(T, V)>(),
            is_waiting,
            news,
            has_news: Cell::new(news.cause != Cause::Start),
            brood: Cell::new(Brood::none()),
            stops: Cell::new(false),
            last_word: Cell::new(V::zeroed()),
            forks: Cell::new(0),
        }
    }

    #[inline(always)]
    pub fn poll<F: Future>(&self, call: Pin<&mut F>) -> Poll<F::Output> {
        // SAFETY: none of the waker's functions uses its pointer.
        let waker = ManuallyDrop::new(unsafe { Waker::new(core::ptr::from_ref(self).cast(), &WAKER) });
        call.poll(&mut Context::from_waker(&waker))
    }

    #[inline(always)]
    fn of<'a>(context: &Context<'a>) -> &'a Self {
        // On the CPU back end, a thread that the task has spawned could borrow the waker.
        sys::require_kernel();
        let waker = context.waker();
        // SAFETY: only `poll` makes a waker with this table, for an exchange that outlives it.
        unsafe {
            crate::runtime::require!(
                core::ptr::eq(waker.vtable(), &WAKER)
                    && *waker.data().cast::<TypeId>() == TypeId::of::<(T, V)>(),
                "a fork must be awaited by a task of its own recursion"
            );
            &*waker.data().cast()
        }
    }

    #[inline(always)]
    pub fn has_news(&self) -> bool {
        self.has_news.get()
    }

    #[inline(always)]
    fn takes_news(&self, cause: Cause) -> bool {
        self.news.cause == cause && self.has_news.replace(false)
    }

    #[inline(always)]
    fn assert_no_fork(&self) {
        crate::runtime::require!(
            !self.is_waiting && !self.has_news() && self.brood.get().len == 0 && !self.stops.get(),
            "a task must await one fork to its end before it begins another"
        );
    }

    #[inline(always)]
    fn begin_fork(&self) {
        self.assert_no_fork();
        self.forks.set(self.forks.get().wrapping_add(1));
    }
}
