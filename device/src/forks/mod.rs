//! Fork and join: recursion whose results come back. `README.md` in this folder says how it works.

mod cell;
mod chunks;
mod deque;
#[cfg(not(target_arch = "nvptx64"))]
mod direct;
mod lending;
mod pool;
mod run;
mod tasks;
mod values;
mod worker;

use core::marker::PhantomData;

use bytemuck::Pod;
use dynpar_macros::kernel;
pub use tasks::Tasks;

use self::cell::Recursion;
use self::lending::own_number;
use self::run::{Root, Run};
use self::worker::Worker;
use crate::abi::{Captured, Grid};
use crate::children::stream::Place;
use crate::runtime::Scope;
use crate::runtime::kernel::Kernel;
use crate::sys::{self, on_cpu, token};
use crate::tuning::BLOCK_WORKERS;
use crate::warp::WARP_SIZE;

impl Scope {
    /// Runs `body` on the task `root`, and hands its value to `then`, exactly once.
    ///
    /// The body is an `async` closure. It returns a task's value, and on the way may [fork](Tasks) more tasks
    /// and await theirs. Any number of threads may each start a root. The tasks run depth first on all of the
    /// device, once the calling grid is complete and before its tail launches start.
    ///
    /// Both closures follow the rules of [`for_each`](Self::for_each), and a task may go on as another thread
    /// after each `await`. Waiting tasks take memory, which the host sets with `Limits::task_bytes`. If that
    /// runs out, or if any thread panics, the host gets an error and `then` may not be called.
    ///
    /// ```
    /// use dynpar_device::prelude::*;
    ///
    /// #[kernel]
    /// fn fib(scope: Scope, n: u32, out: SliceMut<u32>) {
    ///     let body = async |tasks: Tasks<u32, u32>, n| {
    ///         if n < 2 {
    ///             return n;
    ///         }
    ///         let (a, b) = tasks.join(n - 1, n - 2).await;
    ///         a + b
    ///     };
    ///     scope.recurse(n, body, move |value| out.set(0, value));
    /// }
    ///
    /// let gpu = dynpar::Device::cpu();
    /// let mut out = gpu.zeros(1)?;
    /// gpu.load(&dynpar::Image::cpu_only())?.launch::<fib>(Grid::new(1, 1), (15, &mut out))?.wait()?;
    /// assert_eq!(out.read(0)?, 610);
    /// # Ok::<(), dynpar::Error>(())
    /// ```
    #[inline(always)]
    pub fn recurse<T: Pod, V: Pod, F: Future<Output = V> + Send + 'static>(
        self,
        root: T,
        body: impl FnOnce(Tasks<T, V>, T) -> F + Copy + Send + 'static,
        then: impl FnOnce(V) + Copy + Send + 'static,
    ) {
        self.start_root(root, Closures { body, then, types: PhantomData });
    }

    #[inline(always)]
    fn start_root<R: Recursion>(self, task: R::Task, recursion: R) {
        on_cpu!(let _role = sys::Role::Scheduler.assume(););
        let room = reserve_root::<R>(self);
        if !room.is_null() {
            // SAFETY: the room is this thread's.
            unsafe { room.write(Root::new(recursion, task, token!(sys::check::Fork::of_root()))) };
        }
    }
}

/// Room for a root of the calling grid's run, which the first caller launches. Null if the launch has failed.
#[inline(never)]
fn reserve_root<R: Recursion>(scope: Scope) -> *mut Root<R> {
    sys::mark_cold();
    sys::mark_forking();
    let launch = |run: Run| {
        let grid = Grid::new(run.workers().div_ceil(BLOCK_WORKERS), BLOCK_WORKERS * WARP_SIZE);
        scope.launch_at::<workers<R>>(grid, Place::LEVELS, (Captured(run),));
    };
    // SAFETY: there is a `Scope`, each recursion has an entry of its own, and the caller writes the root.
    unsafe { run::reserve_root(scope, sys::address_of(workers::<R>::entry()), launch) }.unwrap_or_default()
}

/// The bounds leave a thread all the registers that it wants: fewer workers are faster than ones that spill.
#[kernel(max_threads = 256, min_blocks = 1)]
fn workers<R: Recursion>(_scope: Scope, run: Captured<Run>) {
    on_cpu!(if sys::is_direct() {
        if crate::thread::first() {
            // SAFETY: as below, and there the run has one worker.
            unsafe { direct::run::<R>(run.0) };
        }
        return;
    });
    if own_number() < run.0.workers() {
        // SAFETY: `reserve_root` launched this grid for this run, whose roots are all written by now.
        unsafe { Worker::<R>::run(run.0) };
    }
}

struct Closures<T, V, F, B, C> {
    body: B,
    then: C,
    types: PhantomData<fn(T, V) -> F>,
}

impl<T, V, F, B: Copy, C: Copy> Clone for Closures<T, V, F, B, C> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, V, F, B: Copy, C: Copy> Copy for Closures<T, V, F, B, C> {}

impl<T: Pod, V: Pod, F, B, C> Recursion for Closures<T, V, F, B, C>
where
    F: Future<Output = V> + Send + 'static,
    B: FnOnce(Tasks<T, V>, T) -> F + Copy + Send + 'static,
    C: FnOnce(V) + Copy + Send + 'static,
{
    type Task = T;
    type Value = V;
    type Call = F;

    #[inline(always)]
    fn call(self, task: T) -> F {
        (self.body)(Tasks::new(), task)
    }

    #[inline(always)]
    fn finish(self, value: V) {
        (self.then)(value);
    }
}
