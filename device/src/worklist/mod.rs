//! Tasks that make more tasks, run level by level with no host round trip.
//!
//! `README.md` in this folder says why no task is lost.

mod blocks;
mod buckets;
mod claim;
mod crew;
mod level;
mod ranges;
mod resident;
mod shape;
mod storage;
#[cfg(not(target_arch = "nvptx64"))]
mod watched;

use core::marker::PhantomData;
use core::ops::Range;
use core::panic::Location;

use bytemuck::Pod;

use self::blocks::PerBlock;
pub use self::buckets::Bucket;
use self::claim::Call;
use self::ranges::PerIndex;
pub use self::resident::Frontier;
use self::shape::{PerThread, Shape};
use self::storage::Storage;
use crate::abi::{Access, ArgVisitor, Elements, Fingerprint, KernelArg, Serial};
use crate::atomic::Ordering::Relaxed;
use crate::ranges::Remainder;
use crate::runtime::{self, Scope};
use crate::sharing::stage;
use crate::sharing::warp_stage::{self, Track};
use crate::slice::SliceMut;
use crate::sys::{self, on_cpu};
use crate::{memory, warp};

/// A view of a list of tasks, which the host makes with `Device::worklist`.
///
/// A kernel [pushes](Self::push) the first tasks, and names the body that runs them. The tasks that a
/// level pushes are the next level, which starts when all work of this one is complete, its loops and
/// child grids included. It ends at a level with no tasks, and leaves the list empty.
///
/// The first level starts once the calling grid and its other work are complete, and the last ends
/// before that grid's tail launches start. Any number of threads may make the same call for a run, and
/// the captures of one of them are used. A call with another body or from another line panics until the run has
/// ended. A level with more tasks than the list holds is an error on the host, and does not run.
///
/// ```
/// use dynpar_device::prelude::*;
///
/// #[kernel]
/// fn halve(scope: Scope, list: Worklist<u32>, ones: SliceMut<u32>) {
///     list.push(1000);
///     list.run(scope, move |_, level, size| {
///         if size == 1 {
///             ones.at(0).fetch_add(1, Ordering::Relaxed);
///         } else {
///             level.push(size / 2);
///             level.push(size - size / 2);
///         }
///     });
/// }
///
/// let gpu = dynpar::Device::cpu();
/// let (mut list, mut ones) = (gpu.worklist::<u32>(1000)?, gpu.zeros::<u32>(1)?);
/// let module = gpu.load(&dynpar::Image::cpu_only())?;
/// module.launch::<halve>(Grid::new(1, 1), (&mut list, &mut ones))?.wait()?;
/// assert_eq!(ones.read(0)?, 1000);
/// # Ok::<(), dynpar::Error>(())
/// ```
#[repr(C)]
pub struct Worklist<T> {
    words: *mut u64,
    capacity: u32,
    serial: Serial,
    _tasks: PhantomData<T>,
}

/// The level that a task belongs to. It must not be kept past that level's end, which the CPU back end checks.
#[derive(Clone, Copy)]
pub struct Level<T> {
    list: Worklist<T>,
    index: u32,
}

impl<T: KernelArg> Elements<Worklist<T>> {
    /// The layout of an element.
    pub const LAYOUT: Fingerprint = T::LAYOUT;
}

impl<T> Clone for Worklist<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Worklist<T> {}

// SAFETY: it is a view of global memory, which is only used atomically.
unsafe impl<T: Pod> Send for Worklist<T> {}

// SAFETY: `repr(C)`, and the visitor sees the view.
unsafe impl<T: Pod> KernelArg for Worklist<T> {
    const LAYOUT: Fingerprint = Fingerprint::of_shape::<T>().text("Worklist");

    #[inline(always)]
    fn visit(&self, visitor: &mut impl ArgVisitor) {
        let bytes = 8 * Self::storage_words(self.capacity);
        visitor.buffer_view(self.words as u64, bytes, Access::ReadWrite, self.serial);
    }
}

impl<T: Pod> Worklist<T> {
    #[doc(hidden)]
    pub const HEADER_WORDS: u32 = storage::HEADER_WORDS;

    #[doc(hidden)]
    pub const RUN_WORDS: u32 = storage::RUN_WORDS;

    #[doc(hidden)]
    #[inline(always)]
    pub fn storage_words(capacity: u32) -> u64 {
        u64::from(storage::HEADER_WORDS) + 2 * storage::level_words::<T>(capacity)
    }

    /// # Safety
    ///
    /// `words` must be `storage_words(capacity)` long, start with `HEADER_WORDS` zeros, and serve for
    /// nothing else.
    #[doc(hidden)]
    pub unsafe fn from_storage(words: SliceMut<u64>, capacity: u32) -> Self {
        const { assert!(align_of::<T>() <= 16, "a task may be aligned to 16 bytes at most") };
        Self { words: words.as_ptr(), capacity, serial: words.serial(), _tasks: PhantomData }
    }

    #[inline(always)]
    fn storage(self) -> Storage {
        // SAFETY: the promise made to `from_storage`.
        unsafe { Storage::new(self.words, self.capacity) }
    }

    /// The most tasks that a level can have.
    #[inline(always)]
    pub fn capacity(self) -> u32 {
        self.capacity
    }

    /// Adds a task to the next level that starts. Inside a run, [`Level::push`] does so for less.
    ///
    /// # Panics
    ///
    /// If a run that the caller is no part of is under way and cannot take the task, or if a launch that
    /// failed has left the list in the middle of a run. Where a run has two lists, or lies inside another, this
    /// reaches only the list whose level is running: use [`Bucket::put_off`] or [`Level::push`] for the other.
    #[inline(always)]
    #[track_caller]
    pub fn push(self, task: T) {
        sys::require_kernel();
        sys::require_step();
        on_cpu!(let _role = sys::Role::Scheduler.assume(););
        let list = self.storage();
        // Lanes that push to the same list share one reservation.
        let active = sys::active_mask(0);
        let is_shared = warp::all(
            active,
            warp::shuffle(active, list.address(), active.trailing_zeros()) == list.address(),
        );
        let lanes = if is_shared { active } else { 1 << warp::lane_id() };
        let leader = lanes.trailing_zeros();
        let reserved = (warp::lane_id() == leader).then(|| claim::reserve(list, lanes.count_ones()));
        let places = reserved.and_then(Result::ok);
        let (level, first) = places.map_or((0, u64::MAX), |places| (places.level, places.first));
        let (level, first) = (warp::shuffle(lanes, level, leader), warp::shuffle(lanes, first, leader));
        // A shuffle orders no memory. These barriers put each lane's write between the leader's two steps.
        warp::sync_warp(lanes);
        self.write(level, first.saturating_add(warp::rank_in(lanes).into()), task);
        warp::sync_warp(lanes);
        match reserved {
            Some(Ok(places)) => places.commit(list),
            Some(Err(refusal)) => runtime::fail(refusal.message()),
            None => {}
        }
    }

    /// Runs `body(scope, level, task)` on one thread for each task, until no tasks are left.
    ///
    /// The body follows the rules of [`Scope::for_each_nested`].
    #[inline(always)]
    #[track_caller]
    pub fn run(self, scope: Scope, body: impl Fn(Scope, Level<T>, T) + Copy + Send + 'static) {
        on_cpu!(let body = move |scope, level: Level<T>, task| {
            let _running = level.enter_task();
            body(scope, level, task);
        };);
        self.start(scope, PerThread(body));
    }

    /// Runs a loop for each task, until no tasks are left: `visit(level, task)` gives its range and
    /// its body. This is the shape of a graph search.
    ///
    /// It does what [`run`](Self::run) would with a [`Scope::for_each`] inside, but is faster: a team
    /// stays from level to level, and shares a large level's loops evenly.
    ///
    /// A body that loads and then branches may return the branching half as a closure. A thread then
    /// begins several indices before it finishes any, so that their loads overlap.
    #[inline(always)]
    #[track_caller]
    pub fn run_ranges<F, R: Remainder>(
        self,
        scope: Scope,
        visit: impl Fn(Level<T>, T) -> (Range<u32>, F) + Copy + Send + 'static,
    ) where
        F: Fn(u32) -> R + Copy + Send + 'static,
    {
        let visit = move |level: Level<T>, task| {
            on_cpu!(let _running = level.enter_task(););
            ranges::with_job(visit(level, task))
        };
        self.start(scope, PerIndex(visit));
    }

    /// Runs `body(scope, level, task)` on every thread of one block for each task, until no tasks are
    /// left.
    ///
    /// The body may use barriers, shared memory and [`thread_idx_x`](crate::thread::thread_idx_x),
    /// which is below `threads`. A block runs one task after another, so each barrier must be reached
    /// by all of its threads: one that returns early does not count as arrived.
    #[inline(always)]
    #[track_caller]
    pub fn run_blocks(
        self,
        scope: Scope,
        threads: u32,
        body: impl Fn(Scope, Level<T>, T) + Copy + Send + 'static,
    ) {
        on_cpu!(let body = move |scope, level: Level<T>, task| {
            let _running = level.enter_block_task();
            body(scope, level, task);
        };);
        self.start(scope, PerBlock { threads, body });
    }

    #[inline(always)]
    #[track_caller]
    fn start<S: Shape<T>>(self, scope: Scope, shape: S) {
        if self.acquire(&shape, shape.threads()) {
            on_cpu!(self.watched_run().start(););
            crew::launch(scope, self, shape, 0, None);
        }
    }

    /// Whether the caller must start the run of this `body`.
    #[inline(always)]
    #[track_caller]
    fn acquire<B: 'static>(self, _body: &B, threads: u32) -> bool {
        match claim::acquire(self.storage(), Call::new::<B>(Location::caller().line(), threads)) {
            Ok(is_first) => is_first,
            Err(refusal) => runtime::fail(refusal.message()),
        }
    }

    /// The same where no other caller can be starting this run.
    #[inline(always)]
    #[track_caller]
    fn acquire_alone<B: 'static>(self, body: &B) {
        if !self.acquire(body, 1) {
            runtime::fail(claim::Refusal::OtherCall.message());
        }
    }

    /// A push by the run itself, which ends before `level` is counted and so need not pass the door.
    #[inline(always)]
    fn push_to(self, level: u32, task: T) {
        // SAFETY: the list outlives the launch.
        if !unsafe { stage::push(self.storage().target(level), task) } {
            self.write(level, self.storage().take_place(level), task);
        }
    }

    /// The same where a warp's stage is full. A resident team has so many copies of a loop's body that with this inside
    /// they would outgrow the instruction cache.
    #[inline(never)]
    fn push_past_stage(self, level: u32, task: T) {
        sys::mark_cold();
        self.write(level, self.storage().take_place(level), task);
    }

    /// A task past the capacity is dropped. Its level's counter still has it, so the run reports that.
    #[inline(always)]
    fn write(self, level: u32, position: u64, task: T) {
        if position < self.capacity.into() {
            // SAFETY: inside the level's tasks.
            unsafe { memory::store::<T, false>(self.storage().task(level, position as u32), task) };
        }
    }
}

impl<T: Pod> Level<T> {
    /// Its number. The tasks pushed before the run are level 0.
    #[inline(always)]
    pub fn index(self) -> u32 {
        self.index
    }

    /// Adds a task to the next level.
    #[inline(always)]
    #[track_caller]
    pub fn push(self, task: T) {
        self.push_on(Track::First, task);
    }

    #[inline(always)]
    #[track_caller]
    fn push_on(self, track: Track, task: T) {
        self.require_current();
        on_cpu!(let _role = sys::Role::Scheduler.assume(););
        let next = self.index + 1;
        if !sys::seems_in_team(|| warp_stage::level().is_some()) {
            self.list.push_to(next, task);
        } else if !warp_stage::push(track, self.list.storage().counter_address(next), task) {
            self.list.push_past_stage(next, task);
        }
    }

    #[inline(always)]
    #[track_caller]
    fn require_current(self) {
        sys::require_step();
        if sys::CHECKS_RULES && self.list.storage().next_level().load(Relaxed) != self.index.wrapping_add(1) {
            runtime::fail("this level has ended; use the one that the running task or step was given");
        }
    }

    /// # Safety
    ///
    /// `position` must be below the list's capacity.
    #[inline(always)]
    unsafe fn task(self, position: u32) -> T {
        // SAFETY: the caller's promise.
        unsafe { memory::load::<T, false>(self.list.storage().task(self.index, position)) }
    }
}
