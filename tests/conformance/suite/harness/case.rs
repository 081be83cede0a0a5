//! One behaviour, and where it can be checked.

use dynpar::{Backend, Result};

use super::Rig;

/// A [`Case`] that is named after its function and its area's module.
macro_rules! case {
    ($function:ident) => {
        $crate::harness::Case::new(concat!(module_path!(), "::", stringify!($function)), $function)
    };
}

pub struct Case {
    path: &'static str,
    pub run: fn(&Rig) -> Result<()>,
    pub only: Option<Backend>,
    pub seeds: &'static [u64],
    pub needs_scheduler: bool,
    pub is_alone: bool,
    /// Why it cannot hold in kernels that Rust-CUDA compiled.
    pub stock_only: Option<&'static str>,
    pub prints: Option<&'static [&'static str]>,
}

impl Case {
    pub const fn new(path: &'static str, run: fn(&Rig) -> Result<()>) -> Self {
        Self {
            path,
            run,
            only: None,
            seeds: &[1, 2],
            needs_scheduler: false,
            is_alone: false,
            stock_only: None,
            prints: None,
        }
    }

    pub fn name(&self) -> &'static str {
        self.path.split_once("::cases::").map_or(self.path, |(_, name)| name)
    }

    pub const fn only(self, backend: Backend) -> Self {
        Self { only: Some(backend), ..self }
    }

    /// The CPU back end does not run it again under each seed.
    pub const fn unseeded(self) -> Self {
        Self { seeds: &[], ..self }
    }

    /// It is about how the scheduler shares out work, so the quick CPU device does not run it.
    pub const fn needs_scheduler(self) -> Self {
        Self { needs_scheduler: true, ..self }
    }

    /// It needs a fresh process, and leaves that unfit for other cases.
    pub const fn alone(self) -> Self {
        Self { is_alone: true, ..self }
    }

    /// It counts on a Rust panic reaching the host.
    pub const fn needs_panics(self) -> Self {
        self.stock_only("Rust-CUDA's panics trap, which destroys the context")
    }

    /// Its kernels give a float to `core::fmt`.
    pub const fn formats_floats(self) -> Self {
        self.stock_only("Rust-CUDA miscounts the bits of a `u64`, which breaks `core`'s formatting of floats")
    }

    pub const fn stock_only(self, reason: &'static str) -> Self {
        Self { stock_only: Some(reason), ..self }
    }

    /// It must print exactly these lines, in any order. So it runs only once.
    pub const fn prints(self, lines: &'static [&'static str]) -> Self {
        Self { prints: Some(lines), ..self.unseeded().needs_scheduler() }
    }
}
