//! Makes each index of a step a strand of its own, on the CPU back end.

use super::Steps;
use crate::sys::Role;
use crate::sys::check::{Phase, Run, Running};

/// The step that a team is in.
#[derive(Clone, Copy)]
pub struct Step(Run, Phase);

impl Steps {
    /// Call it as a step begins. Each has a meeting, so their count tells it from the one before.
    pub(super) fn step(self) -> Step {
        Step(self.run, Phase::Step(self.team.meetings()))
    }
}

impl Step {
    /// Runs `body` as the strand of `index`.
    pub fn run<T>(self, index: impl Into<Option<u32>>, body: impl FnOnce() -> T) -> T {
        let _running = self.enter(index);
        body()
    }

    fn enter(self, index: impl Into<Option<u32>>) -> Running {
        self.0.strand(self.1, index.into()).enter(Role::Body)
    }

    /// The same for the first of two closures that run in one strand.
    pub fn begin<T>(self, index: u32, body: impl FnOnce() -> T) -> T {
        let running = self.enter(index);
        let value = body();
        self.0.park(index, running.leave());
        value
    }

    /// Call it before the second.
    pub fn resume(self, index: u32) -> Running {
        self.0.unpark(index).enter(Role::Body)
    }
}
