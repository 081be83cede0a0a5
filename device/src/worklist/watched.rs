//! Makes each task a strand of its own, on the CPU back end.

use bytemuck::Pod;

use super::{Level, Worklist};
use crate::sys::Role;
use crate::sys::check::{Phase, Run, Running};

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
