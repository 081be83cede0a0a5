//! Makes each task a strand of its own, on the CPU back end.

use core::ops::Range;

use bytemuck::Pod;

use super::{Level, Worklist};
use crate::ranges::Remainder;
use crate::sys::Role;
use crate::sys::check::{Fork, Phase, Run, Running};

impl<T: Pod> Worklist<T> {
    /// A list serves one run at a time, so its address names that.
    pub(super) fn watched_run(self) -> Run {
        Run::of_list(self.words.addr())
    }

    /// Becomes a task of `phase`.
    pub(super) fn enter(self, phase: Phase) -> Running {
        self.watched_run().strand(phase, None).enter(Role::Body)
    }
}

impl<T: Pod> Level<T> {
    pub(super) fn enter_task(self) -> Running {
        self.list.enter(Phase::Level(self.index))
    }

    pub(super) fn enter_block_task(self) -> Running {
        self.list.watched_run().thread_of_task(self.index).enter(Role::BlockTask)
    }
}

/// The loop that the running task has given, with a strand for each index.
pub fn watch_loop<F, R>(
    (range, body): (Range<u32>, F),
) -> (Range<u32>, impl Fn(u32) -> Rest<R> + Copy + Send + 'static)
where
    F: Fn(u32) -> R + Copy + Send + 'static,
{
    let fork = Fork::of_loop(range.len() as u32);
    (range, move |index| {
        let running = fork.strand(index).enter(Role::Body);
        Rest(body(index), running.leave())
    })
}

/// What an index has left to do, in its strand.
pub struct Rest<R>(R, crate::sys::check::Strand);

impl<R: Remainder> Remainder for Rest<R> {
    fn run(self) {
        let _running = self.1.enter(Role::Body);
        self.0.run();
    }
}
