//! The two ways in which a [crew](super::crew) gives a level's tasks to threads.

use bytemuck::Pod;

use super::Level;
use crate::admission::FrameRef;
use crate::atomic::Ordering::Relaxed;
use crate::runtime::{Scope, context};
use crate::sharing::sync_whole_block;
use crate::thread;
use crate::tuning::LEVEL_THREADS;

/// One block's part in a level.
#[derive(Clone, Copy)]
pub struct Share {
    /// The level's tasks: at most the list's capacity.
    pub tasks: u32,
    pub rank: u32,
    pub blocks: u32,
    /// Whether the grid runs this level and no other.
    pub is_wide: bool,
}

pub trait Shape<T>: Copy + Send + 'static {
    /// The tasks that one block runs sooner than a grid could be launched for them.
    const BLOCK_TASKS: u32;
    /// Whether the caller chooses the size of a block.
    const OWNS_BLOCK: bool = false;

    fn threads(&self) -> u32 {
        LEVEL_THREADS
    }

    /// Every thread of the block calls it.
    fn run(&self, scope: Scope, level: Level<T>, share: Share);
}

/// `first`, `first + stride` and so on, below `end`.
#[inline(always)]
fn strided(first: u32, stride: u32, end: u32) -> impl Iterator<Item = u32> {
    core::iter::successors(Some(first), move |at| at.checked_add(stride)).take_while(move |&at| at < end)
}

#[derive(Clone, Copy)]
pub struct PerThread<F>(pub F);

impl<T: Pod, F: Fn(Scope, Level<T>, T) + Copy + Send + 'static> Shape<T> for PerThread<F> {
    const BLOCK_TASKS: u32 = LEVEL_THREADS;

    #[inline(always)]
    fn run(&self, scope: Scope, level: Level<T>, share: Share) {
        for position in strided(
            share.rank * LEVEL_THREADS + thread::thread_idx_x(),
            share.blocks * LEVEL_THREADS,
            share.tasks,
        ) {
            // SAFETY: below the number of tasks.
            self.0(scope, level, unsafe { level.task(position) });
        }
    }
}

#[derive(Clone, Copy)]
pub struct PerBlock<F> {
    pub threads: u32,
    pub body: F,
}

impl<T: Pod, F: Fn(Scope, Level<T>, T) + Copy + Send + 'static> Shape<T> for PerBlock<F> {
    const BLOCK_TASKS: u32 = 1;
    const OWNS_BLOCK: bool = true;

    #[inline(always)]
    fn threads(&self) -> u32 {
        self.threads
    }

    #[inline(always)]
    fn run(&self, scope: Scope, level: Level<T>, share: Share) {
        let mut position = share.rank;
        loop {
            if share.is_wide {
                let Some(claimed) = claim() else { return };
                position = claimed;
            }
            if position >= share.tasks {
                return;
            }
            // SAFETY: below the number of tasks.
            (self.body)(scope, level, unsafe { level.task(position) });
            position = position.saturating_add(share.blocks);
            // The next task reuses the shared memory.
            thread::sync_threads();
        }
    }
}

/// The next task that no block has taken. Tasks that need a block differ too much in length to be dealt
/// out in advance. Gives nothing if a thread of the block has panicked.
#[inline(always)]
fn claim() -> Option<u32> {
    if thread::first_in_block() {
        // SAFETY: only a kernel with a `Scope` runs a level.
        let claims = unsafe { FrameRef::of(context::header()) }.crew(2);
        context::claimed().store(claims.fetch_add(1, Relaxed).min(u32::MAX.into()) as u32, Relaxed);
    }
    sync_whole_block().then(|| context::claimed().load(Relaxed))
}
