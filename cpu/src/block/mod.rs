//! Running one block: its threads are coroutines, and threads that never wait share one.

pub(crate) mod overflow;
mod running;
mod schedule;
mod shared_memory;
mod stack;
mod warp;

use std::rc::Rc;
use std::sync::Arc;

use corosensei::{Coroutine, CoroutineResult};

pub(crate) use running::{Membership, RunningBlock, outside_kernel};
pub(crate) use schedule::{Barrier, Stop};
pub use shared_memory::MAX_LARGE_SHARED_BYTES;
use stack::ThreadStack;
pub(crate) use warp::Collective;

use crate::choices::Choices;
use crate::grid::SharedTree;
use crate::launch::{GridRecord, position};
use crate::machine::Conditions;
use crate::{Cause, Fault};

struct Fiber {
    /// It yields the thread that waits on it, or none if that has ended without returning.
    coroutine: Coroutine<(), Option<usize>, (), ThreadStack>,
    addresses: (usize, usize),
}

impl Fiber {
    fn discard(mut self) {
        // SAFETY: `Machine::run` and `thread::exit` say when a thread is abandoned. Unwinding it would instead run on
        // past a kernel's `catch_panic`.
        unsafe { self.coroutine.force_reset() };
        self.coroutine.into_stack().recycle();
    }
}

/// Runs blocks one after another, reusing its memory.
pub(crate) struct Block {
    running: Rc<RunningBlock>,
    /// The coroutine of each thread that waits.
    waiting: Vec<Option<Fiber>>,
}

impl Block {
    pub fn new(run: &Conditions, tree: Option<Arc<SharedTree>>) -> Self {
        Self { running: Rc::new(RunningBlock::new(run.clone(), tree)), waiting: Vec::new() }
    }

    /// Becomes block `index` of `launch`. The block before must have run to its end.
    pub fn begin(&mut self, launch: &Arc<GridRecord>, index: u64, membership: Membership, choices: Choices) {
        let threads = launch.thread_count() as usize;
        if self.waiting.len() < threads {
            self.waiting.resize_with(threads, || None);
        }
        let running = Rc::get_mut(&mut self.running).expect("no thread of the last block is left");
        running.begin(launch, position(index, launch.blocks), membership, choices);
    }

    /// Runs until the block ends or needs another block to move.
    pub fn run(&mut self) -> Result<Stop, Fault> {
        let running = self.running.clone();
        running.run.check_time().map_err(|cause| running.fault(cause))?;
        // SAFETY: `running` outlives the guard.
        let _entered = unsafe { running.enter() };
        running.schedule.borrow_mut().wake();
        running.advance();
        while let Some(thread) = running.thread() {
            let mut fiber = match self.waiting[thread].take() {
                Some(fiber) => fiber,
                None => self.new_fiber().map_err(|cause| running.fault(cause))?,
            };
            running.stack.set(fiber.addresses);
            match fiber.coroutine.resume(()) {
                CoroutineResult::Yield(Some(thread)) => self.waiting[thread] = Some(fiber),
                CoroutineResult::Yield(None) => fiber.discard(),
                CoroutineResult::Return(()) => fiber.coroutine.into_stack().recycle(),
            }
        }
        let stop = running.schedule.borrow_mut().stop();
        stop.map_err(|cause| running.fault(cause))
    }

    fn new_fiber(&self) -> Result<Fiber, Cause> {
        let stack = ThreadStack::take().map_err(|error| Cause::Resources(error.to_string()))?;
        let addresses = stack.addresses();
        let coroutine = Coroutine::with_stack(stack, |yielder, ()| {
            RunningBlock::with(|running| running.run_threads(yielder));
        });
        Ok(Fiber { coroutine, addresses })
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // Only a fault leaves threads waiting.
        self.waiting.drain(..).flatten().for_each(Fiber::discard);
    }
}
