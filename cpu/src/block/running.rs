//! The running block, as its own threads see it.

use std::cell::{Cell, RefCell};
use std::ptr;
use std::sync::Arc;

use corosensei::Yielder;

use super::schedule::Schedule;
use super::shared_memory::SharedMemory;
use crate::choices::Choices;
use crate::grid::{Frontier, GridId, SharedTree, Tree};
use crate::{Cause, Fault, Launch};

thread_local! {
    static CURRENT: Cell<*const RunningBlock> = const { Cell::new(ptr::null()) };
}

/// What a block's grid is part of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Family {
    Tree(GridId),
    Cooperative,
}

pub(crate) struct RunningBlock {
    tree: Option<Arc<SharedTree>>,
    launch: Option<Arc<Launch>>,
    pub family: Family,
    pub block_idx: [u32; 3],
    pub block_dim: [u32; 3],
    pub grid_dim: [u32; 3],
    pub schedule: RefCell<Schedule>,
    pub memory: RefCell<SharedMemory>,
    /// A bit for each thread.
    pub flags: [Cell<u32>; 32],
    stream: RefCell<Frontier>,
    /// The thread that runs, or is to run next.
    thread: Cell<Option<usize>>,
    /// The thread that last gave way.
    pub suspended: Cell<usize>,
    /// The lowest and highest addresses of the running thread's stack.
    pub stack: Cell<(usize, usize)>,
    yielder: Cell<*const Yielder<(), ()>>,
    /// The atomics left until a thread loses its turn, or 0 if none ever does.
    until_switch: Cell<u32>,
}

/// Counts this operating-system thread as inside a kernel until it is dropped.
pub(crate) struct Entered(*const RunningBlock);

impl Drop for Entered {
    fn drop(&mut self) {
        CURRENT.set(self.0);
    }
}

impl RunningBlock {
    pub fn new(tree: Option<Arc<SharedTree>>) -> Self {
        Self {
            tree,
            launch: None,
            family: Family::Cooperative,
            block_idx: [0; 3],
            block_dim: [0; 3],
            grid_dim: [0; 3],
            schedule: RefCell::default(),
            memory: RefCell::default(),
            flags: Default::default(),
            stream: RefCell::default(),
            thread: Cell::new(None),
            suspended: Cell::new(0),
            stack: Cell::new((0, 0)),
            yielder: Cell::new(ptr::null()),
            until_switch: Cell::new(0),
        }
    }

    pub fn begin(&mut self, launch: &Arc<Launch>, block_idx: [u32; 3], family: Family, choices: Choices) {
        if !self.launch.as_ref().is_some_and(|last| Arc::ptr_eq(last, launch)) {
            self.launch = Some(launch.clone());
        }
        (self.block_idx, self.block_dim, self.grid_dim) = (block_idx, launch.threads, launch.blocks);
        (self.family, self.flags) = (family, Default::default());
        self.schedule.get_mut().begin(launch.thread_count() as usize, choices);
        self.until_switch.set(self.schedule.get_mut().draw_gap());
        self.memory.get_mut().begin(launch.shared_bytes);
        self.stream.get_mut().clear();
    }

    /// # Safety
    ///
    /// `self` must outlive the guard, and the guard must be dropped.
    pub unsafe fn enter(&self) -> Entered {
        Entered(CURRENT.replace(self))
    }

    #[inline]
    pub fn is_entered() -> bool {
        !CURRENT.get().is_null()
    }

    #[inline]
    #[track_caller]
    pub fn with<R>(body: impl FnOnce(&RunningBlock) -> R) -> R {
        // SAFETY: `enter` keeps the pointer valid, and a thread only runs while its block is entered.
        match unsafe { CURRENT.get().as_ref() } {
            Some(running) => body(running),
            None => outside_kernel(),
        }
    }

    #[inline]
    pub fn thread(&self) -> Option<usize> {
        self.thread.get()
    }

    /// The calling thread's number in its block.
    #[inline]
    pub fn caller(&self) -> usize {
        self.thread.get().unwrap_or(0)
    }

    /// Chooses the thread to run next.
    #[inline]
    pub fn advance(&self) {
        self.thread.set(self.schedule.borrow_mut().next());
    }

    /// The body of a coroutine. It runs one new thread after another, and returns when the next thread to
    /// run is one that waits on a coroutine of its own.
    pub fn run_threads(&self, yielder: &Yielder<(), ()>) {
        let launch = self.launch.as_deref().expect("the block has begun");
        self.yielder.set(yielder);
        let panic = crate::panic::catch(|| {
            while let Some(thread) = self.thread().filter(|&next| self.schedule.borrow_mut().start(next)) {
                // SAFETY: whoever launched the grid vouched for the entry and its parameters.
                unsafe { (launch.entry)(launch.params.as_ptr().cast()) };
                self.schedule.borrow_mut().exit(thread);
                self.advance();
            }
        });
        if let Some(panic) = panic {
            let thread = self.caller() as u32;
            self.schedule.borrow_mut().fail(Cause::Panic { thread, panic: Box::new(panic) });
            self.thread.set(None);
        }
    }

    /// Lets `arrive` note what the caller waits for, then runs other threads until the wait is over.
    #[inline]
    pub fn wait(&self, arrive: impl FnOnce(&mut Schedule, usize)) -> u32 {
        let caller = self.caller();
        let next = {
            let mut schedule = self.schedule.borrow_mut();
            arrive(&mut schedule, caller);
            schedule.next()
        };
        if next != Some(caller) {
            self.thread.set(next);
            self.suspended.set(caller);
            let yielder = self.yielder.get();
            // SAFETY: it is the running coroutine's, and lives on that coroutine's stack.
            unsafe { (*yielder).suspend(()) };
            self.yielder.set(yielder);
        }
        self.schedule.borrow().result(caller)
    }

    #[inline]
    pub fn interleave(&self) {
        match self.until_switch.get() {
            0 => {}
            1 => self.switch(),
            left => self.until_switch.set(left - 1),
        }
    }

    #[cold]
    fn switch(&self) {
        self.until_switch.set(self.schedule.borrow_mut().draw_gap());
        // A panic's state belongs to the operating-system thread, which the next thread would share.
        if !std::thread::panicking() {
            self.wait(Schedule::preempt);
        }
    }

    /// Ends the run. The caller is never resumed.
    #[cold]
    pub fn abandon(&self, cause: Cause) -> ! {
        self.wait(|schedule, _| schedule.fail(cause));
        unreachable!("a block that has failed runs no thread")
    }

    /// Changes the launch tree on behalf of this block, whose own stream `change` also gets.
    pub fn with_tree<R>(
        &self,
        change: impl FnOnce(&mut Tree, GridId, &mut Frontier) -> Result<R, Cause>,
    ) -> R {
        let result = match (&self.tree, self.family) {
            (Some(shared), Family::Tree(grid)) => {
                shared.with_tree(|tree| change(tree, grid, &mut self.stream.borrow_mut()))
            }
            _ => Err(Cause::CooperativeParent),
        };
        result.unwrap_or_else(|cause| self.abandon(cause))
    }

    pub fn fault(&self, cause: Cause) -> Fault {
        Fault { kernel: self.launch.as_ref().map_or("", |launch| launch.name), block: self.block_idx, cause }
    }
}

#[cold]
#[track_caller]
fn outside_kernel() -> ! {
    panic!("this function works only inside a kernel; launch the kernel instead of calling its code")
}
