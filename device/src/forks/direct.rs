//! A run on the quick CPU device. Each core goes depth first through tasks on the heap, with no warp to keep in step,
//! and gives its oldest task to any that has none. Whoever ends a child polls its parent.

use core::mem::MaybeUninit;
use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock, TryLockError};

use super::cell::{Cell, Head, Recursion};
use super::pool;
use super::run::Run;
use super::tasks::{Cause, News};
use super::values::Values;
use crate::runtime::context::outcome_word;
use crate::runtime::{self, failure};
use crate::sys;
use crate::tuning::STATUS_EVERY;

/// How far a worker's own count of task memory may be ahead of the run's.
const UNCOUNTED_BYTES: i64 = 4096;

/// A task that has started. It stays where it is, since its call may point into itself.
struct Frame<R: Recursion>(Mutex<State<R>>);

struct State<R: Recursion> {
    cell: MaybeUninit<Cell<R>>,
    head: Head,
    /// Whether a child has brought no value, since its recursion was stopped.
    is_void: bool,
    to: Option<Address<R>>,
}

/// Where a task's value goes: to a parent, or else to the root's last closure.
struct Address<R: Recursion> {
    root: u32,
    parent: Option<(Arc<Frame<R>>, Slot)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Slot {
    First,
    Second,
    Term,
    /// No value: the parent is to make more children.
    More,
}

struct Item<R: Recursion> {
    task: R::Task,
    to: Address<R>,
}

struct Shared<R: Recursion> {
    /// Each with the value that a task has stopped it with.
    roots: Vec<(R, OnceLock<R::Value>)>,
    unfinished: AtomicUsize,
    gifts: Mutex<Vec<Item<R>>>,
    is_wanted: AtomicBool,
    bytes: AtomicI64,
}

struct Worker<'a, R: Recursion> {
    shared: &'a Shared<R>,
    items: VecDeque<Item<R>>,
    bytes: i64,
    tasks: u64,
    joins: u64,
    gifts: u64,
}

impl<R: Recursion> Drop for Frame<R> {
    /// After a failure, the waiting tasks are too many to free by recursion. As on a GPU, their calls are not dropped.
    fn drop(&mut self) {
        let take = |frame: &mut Self| {
            frame.0.get_mut().unwrap_or_else(|poisoned| poisoned.into_inner()).to.take()?.parent
        };
        let mut parent = take(self);
        while let Some(mut frame) = parent.and_then(|(frame, _)| Arc::into_inner(frame)) {
            parent = take(&mut frame);
        }
    }
}

/// # Safety
///
/// One thread of the run's one worker must call it, when the roots are all written.
pub unsafe fn run<R: Recursion>(run: Run) {
    // SAFETY: the caller's promise.
    let root = |nth| unsafe { &*run.root::<R>(nth) };
    let item = |nth| Item { task: root(nth).task, to: Address { root: nth, parent: None } };
    let shared = Shared::<R> {
        roots: (0..run.roots()).map(|nth| (root(nth).recursion, OnceLock::new())).collect(),
        unfinished: AtomicUsize::new(run.roots() as usize),
        gifts: Mutex::new((0..run.roots()).map(item).collect()),
        is_wanted: AtomicBool::new(false),
        bytes: AtomicI64::new(0),
    };
    run.leave();
    let work = move |_| {
        let mut worker =
            Worker { shared: &shared, items: VecDeque::new(), bytes: 0, tasks: 0, joins: 0, gifts: 0 };
        worker.work();
        outcome_word!(tasks).fetch_add(worker.tasks, Relaxed);
        outcome_word!(joins).fetch_add(worker.joins, Relaxed);
        outcome_word!(gifts).fetch_add(worker.gifts, Relaxed);
    };
    // SAFETY: a worker has a `Scope`. The closures are `Copy + Send`, and each call is `Send` and lies behind a lock.
    unsafe { runtime::spread(sys::cores(), work) };
}

impl<R: Recursion> Worker<'_, R> {
    const TASK_BYTES: i64 = (size_of::<Frame<R>>() + 2 * size_of::<Item<R>>()) as i64;

    /// Gives nothing once the run is over. A poisoned lock means that a task has panicked.
    fn work(&mut self) -> Option<()> {
        loop {
            let is_over =
                self.shared.unfinished.load(Relaxed) == 0 || failure::any_panic() || pool::has_run_out();
            (!is_over).then_some(())?;
            if self.items.is_empty() {
                self.items.extend(self.shared.gifts.lock().ok()?.pop());
            }
            if self.items.is_empty() {
                self.shared.is_wanted.store(true, Relaxed);
                sys::pause();
            }
            for _ in 0..STATUS_EVERY {
                let Some(item) = self.items.pop_back() else { break };
                if !self.items.is_empty() && self.shared.is_wanted.load(Relaxed) {
                    self.shared.is_wanted.store(false, Relaxed);
                    self.shared.gifts.lock().ok()?.extend(self.items.pop_front());
                    self.gifts += 1;
                }
                self.start(item)?;
            }
        }
    }

    fn count_bytes(&mut self, bytes: i64) -> Option<()> {
        self.bytes += bytes;
        if self.bytes.abs() > UNCOUNTED_BYTES {
            let all = (self.shared.bytes.fetch_add(self.bytes, Relaxed) + self.bytes).max(0) as u64;
            self.bytes = 0;
            outcome_word!(peak_task_bytes).fetch_max(all, Relaxed);
            if all > pool::bytes().into() {
                pool::run_out();
                return None;
            }
        }
        Some(())
    }

    fn start(&mut self, Item { task, to }: Item<R>) -> Option<()> {
        let (root, (recursion, stop)) = (to.root, &self.shared.roots[to.root as usize]);
        if stop.get().is_some() {
            return self.deliver(to, None);
        } else if matches!(to.parent, Some((_, Slot::More))) {
            return self.deliver(to, Some(bytemuck::Zeroable::zeroed()));
        }
        self.count_bytes(Self::TASK_BYTES)?;
        self.tasks += 1;
        let cell = MaybeUninit::new(Cell {
            head: Head::NONE,
            early: MaybeUninit::uninit(),
            call: recursion.call(task),
        });
        let frame =
            Arc::new(Frame(Mutex::new(State { cell, head: Head::NONE, is_void: false, to: Some(to) })));
        let mut state = frame.0.lock().ok()?;
        let Some(value) = self.poll(&frame, &mut state, root, News::of(Cause::Start)) else {
            return Some(());
        };
        self.count_bytes(-Self::TASK_BYTES)?;
        self.deliver(state.to.take()?, value)
    }

    /// Takes a value, or word that there is none, up the tree for as long as that ends tasks.
    fn deliver(&mut self, mut to: Address<R>, mut value: Option<R::Value>) -> Option<()> {
        while let Some((frame, slot)) = to.parent.take() {
            // A thread that a time limit has stopped never unlocks, and only one that pauses can be stopped in turn.
            let state = &mut *loop {
                match frame.0.try_lock() {
                    Err(TryLockError::WouldBlock) => sys::pause(),
                    locked => break locked.ok()?,
                }
            };
            state.head.awaited -= 1;
            state.is_void |= value.is_none();
            let (cell, is_last) = (state.cell.as_mut_ptr(), state.head.awaited == 0);
            // SAFETY: a frame holds its call while any child is awaited, and the last child of a `join` finds the
            // other's value.
            let news = unsafe {
                match (value.filter(|_| !state.is_void), slot) {
                    (None, _) if is_last => {
                        (&raw mut (*cell).call).drop_in_place();
                        None
                    }
                    (None, _) => return Some(()),
                    (Some(value), Slot::Term | Slot::More) => {
                        let (terms, wants_more) =
                            (Values::of((slot == Slot::Term).into(), value), slot == Slot::More);
                        Some(News { terms, wants_more, ..News::of(Cause::Terms) })
                    }
                    (Some(value), _) if is_last => {
                        let other = (*cell).early.assume_init();
                        let pair = if slot == Slot::First { (value, other) } else { (other, value) };
                        Some(News { pair, ..News::of(Cause::Pair) })
                    }
                    (Some(value), _) => {
                        (*cell).early.write(value);
                        return Some(());
                    }
                }
            };
            value = match news.map(|news| self.poll(&frame, state, to.root, news)) {
                Some(None) => return Some(()),
                ended => ended.flatten().flatten(),
            };
            self.count_bytes(-Self::TASK_BYTES)?;
            to = state.to.take()?;
        }
        let (recursion, stop) = &self.shared.roots[to.root as usize];
        recursion.finish(value.or(stop.get().copied())?);
        self.shared.unfinished.fetch_sub(1, Relaxed);
        Some(())
    }

    /// Nothing if the task waits. Otherwise it has ended, with a value unless it has stopped its recursion.
    fn poll(
        &mut self,
        frame: &Arc<Frame<R>>,
        state: &mut State<R>,
        root: u32,
        news: News<R::Value>,
    ) -> Option<Option<R::Value>> {
        // SAFETY: the call is not done, and the caller holds its lock.
        let progress = unsafe { Cell::poll(state.cell.as_mut_ptr(), &mut state.head, news) };
        self.joins += u64::from(progress.forks);
        if progress.stops {
            _ = self.shared.roots[root as usize].1.set(progress.value);
        }
        let brood = progress.brood;
        let [first, second] = if brood.is_pair { [Slot::First, Slot::Second] } else { [Slot::Term; 2] };
        let mut push = |is_made: bool, slot, task| {
            self.items.extend(
                is_made.then(|| Item { task, to: Address { root, parent: Some((frame.clone(), slot)) } }),
            );
        };
        push(brood.has_more, Slot::More, brood.first);
        push(brood.len > 1, second, brood.second);
        push(brood.len > 0, first, brood.first);
        (!progress.waits).then_some((!progress.stops).then_some(progress.value))
    }
}
