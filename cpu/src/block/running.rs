//! The running block, as its own threads see it.

use std::cell::{Cell, RefCell, RefMut};
use std::ptr;
use std::rc::Rc;
use std::sync::Arc;

use corosensei::Yielder;

use super::schedule::Schedule;
use super::shared_memory::SharedMemory;
use crate::check::{self, Strand};
use crate::choices::Choices;
use crate::grid::{Frontier, GridId, SharedTree, Tree};
use crate::launch::GridRecord;
use crate::machine::Conditions;
use crate::status::{self, OUTSIDE, Role, SHAPED, status};
use crate::{Cause, Fault, Launch};

/// How many atomics and waits pass between two looks at the clock, under a time limit.
const CLOCK_GAP: u32 = 1024;

thread_local! {
    static CURRENT: Cell<*const RunningBlock> = const { Cell::new(ptr::null()) };
}

/// What a block's grid is part of.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Membership {
    Tree(GridId),
    Cooperative,
}

pub(crate) struct RunningBlock {
    pub run: Conditions,
    tree: Option<Arc<SharedTree>>,
    launch: Option<Arc<GridRecord>>,
    pub membership: Membership,
    pub block_idx: [u32; 3],
    pub schedule: RefCell<Schedule>,
    pub memory: RefCell<SharedMemory>,
    /// The checker's block, while that many of its threads have yet to join it.
    pub forming: Cell<Option<(Rc<check::Block>, u64)>>,
    stream: RefCell<Frontier>,
    /// The thread that runs, or is to run next.
    thread: Cell<Option<usize>>,
    /// What `Status::straight` is to be when the block first runs.
    straight: Cell<u32>,
    /// The lowest and highest addresses of the running thread's stack.
    pub stack: Cell<(usize, usize)>,
    yielder: Cell<*const Yielder<(), Option<usize>>>,
    /// The atomics left until a thread loses its turn, or 0 if none ever does.
    until_switch: Cell<u32>,
    until_clock: Cell<u32>,
}

/// Counts this operating-system thread as inside a kernel until it is dropped.
pub(crate) struct Entered(());

impl Drop for Entered {
    fn drop(&mut self) {
        CURRENT.set(ptr::null());
        status::set_bits(OUTSIDE);
    }
}

impl RunningBlock {
    pub fn new(run: Conditions, tree: Option<Arc<SharedTree>>) -> Self {
        Self {
            run,
            tree,
            launch: None,
            membership: Membership::Cooperative,
            block_idx: [0; 3],
            schedule: RefCell::default(),
            memory: RefCell::default(),
            forming: Cell::new(None),
            stream: RefCell::default(),
            thread: Cell::new(None),
            straight: Cell::new(0),
            stack: Cell::new((0, 0)),
            yielder: Cell::new(ptr::null()),
            until_switch: Cell::new(0),
            until_clock: Cell::new(CLOCK_GAP),
        }
    }

    pub fn begin(
        &mut self,
        launch: &Arc<GridRecord>,
        block_idx: [u32; 3],
        membership: Membership,
        choices: Choices,
    ) {
        if !self.launch.as_ref().is_some_and(|last| Arc::ptr_eq(last, launch)) {
            self.launch = Some(launch.clone());
        }
        self.block_idx = block_idx;
        (self.membership, self.forming) = (membership, Cell::new(None));
        self.straight.set(if choices.is_shuffled() { 0 } else { launch.thread_count() as u32 });
        self.schedule.get_mut().begin(launch.thread_count() as usize, choices);
        self.until_switch.set(self.schedule.get_mut().draw_gap());
        self.memory.get_mut().begin(launch.shared_bytes);
        self.stream.get_mut().clear();
    }

    /// # Safety
    ///
    /// `self` must outlive the guard, and the guard must be dropped.
    pub unsafe fn enter(&self) -> Entered {
        CURRENT.set(self);
        let Launch { blocks, threads, .. } = **self.record();
        status(|status| {
            status.bits.set(self.run.style | if threads[1..] == [1, 1] { 0 } else { SHAPED });
            status.straight.set(self.straight.take());
            status.block_idx.set(self.block_idx);
            status.block_dim.set(threads);
            status.grid_dim.set(blocks);
        });
        Entered(())
    }

    pub fn record(&self) -> &GridRecord {
        self.launch.as_deref().expect("the block has begun")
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
        status(|status| status.thread.get() as usize)
    }

    /// Chooses the thread to run next.
    #[inline]
    pub fn advance(&self) {
        self.pass_to(self.schedule.borrow_mut().next());
    }

    #[inline]
    fn pass_to(&self, next: Option<usize>) {
        self.thread.set(next);
        status(|status| status.thread.set(next.unwrap_or(0) as u32));
    }

    /// The schedule, once it has heard of the threads that ran without it.
    #[inline]
    fn caught_up(&self) -> RefMut<'_, Schedule> {
        let mut schedule = self.schedule.borrow_mut();
        if status(|status| status.straight.take()) > 0 {
            self.thread.set(Some(self.caller()));
            schedule.skip_to(self.caller());
        }
        schedule
    }

    /// The body of a coroutine. It runs one new thread after another, and returns when the next thread to
    /// run is one that waits on a coroutine of its own.
    pub fn run_threads(&self, yielder: &Yielder<(), Option<usize>>) {
        let launch = self.record();
        self.yielder.set(yielder);
        let panic = crate::panic::catch(|| {
            while self.thread().is_some_and(|next| self.schedule.borrow_mut().start(next)) {
                Role::Kernel.take_over();
                // SAFETY: whoever launched the grid vouched for the entry and its parameters.
                unsafe { (launch.entry)(launch.params.as_ptr().cast()) };
                self.caught_up().exit(self.caller());
                self.advance();
            }
        });
        if let Some(panic) = panic {
            let thread = self.caller() as u32;
            self.caught_up().fail(Cause::Panic { thread, panic: Box::new(panic) });
            self.thread.set(None);
        }
    }

    /// Lets `arrive` note what the caller waits for, then runs other threads until the wait is over.
    #[inline]
    pub fn wait(&self, arrive: impl FnOnce(&mut Schedule, usize)) -> u32 {
        let caller = self.caller();
        let next = {
            let mut schedule = self.caught_up();
            match self.count_time() {
                Ok(()) => arrive(&mut schedule, caller),
                Err(cause) => schedule.fail(cause),
            }
            schedule.next()
        };
        if next != Some(caller) {
            self.pass_to(next);
            let (yielder, bits, mut strand) = (self.yielder.get(), status::bits(), Strand::default());
            strand.trade_places();
            // SAFETY: it is the running coroutine's, and lives on that coroutine's stack.
            unsafe { (*yielder).suspend(Some(caller)) };
            strand.trade_places();
            status::set_bits(bits);
            self.yielder.set(yielder);
        }
        self.schedule.borrow().result(caller)
    }

    /// Ends the caller, and drops nothing of its.
    pub fn vanish(&self) -> ! {
        self.caught_up().exit(self.caller());
        self.advance();
        Strand::default().trade_places();
        // SAFETY: as in `wait`.
        unsafe { (*self.yielder.get()).suspend(None) };
        unreachable!("the coroutine has been discarded")
    }

    #[inline]
    fn count_time(&self) -> Result<(), Cause> {
        self.until_clock.update(|left| left.checked_sub(1).unwrap_or(CLOCK_GAP));
        // A panic's state belongs to the operating-system thread, so a thread that unwinds cannot be abandoned.
        if self.until_clock.get() > 0 || std::thread::panicking() { Ok(()) } else { self.run.check_time() }
    }

    #[inline]
    pub fn interleave(&self) {
        match self.until_switch.get() {
            0 => self.count_time().unwrap_or_else(|cause| self.abandon(cause)),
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
        let result = match (&self.tree, self.membership) {
            (Some(shared), Membership::Tree(grid)) => {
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
pub(crate) fn outside_kernel() -> ! {
    panic!("this function works only inside a kernel; launch the kernel instead of calling its code")
}
