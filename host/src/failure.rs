//! The failures that kernels report, in the host's terms.

use std::fmt;

use dynpar_device::abi::{Outcome, STOPPED_FIRST};
use dynpar_device::{Dim3, Grid, LaunchError};

use crate::{Error, Limits, Result};

const BEFORE_LEN: &str = "index out of bounds: the len is ";
const BEFORE_INDEX: &str = " but the index is ";

/// The first device launch that failed under one host launch.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FailedLaunch {
    /// The kernel that asked for it.
    pub parent: String,
    /// The kernel that did not run.
    pub child: String,
    /// Its blocks, threads and shared memory.
    pub grid: Grid,
    /// Why it did not run.
    pub cause: LaunchError,
    /// How many launches failed in all, this one included.
    pub count: u64,
    /// If the queue filled up: the `queue_capacity` that would have held every launch asked for.
    pub queue_needed: Option<u64>,
    /// If the cause is one of the [`Limits`]: its value.
    pub limit: Option<u32>,
}

/// The first thread that panicked under one host launch.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelPanic {
    /// The source file. A very long path loses its start.
    pub file: String,
    /// The line in it.
    pub line: u32,
    /// The kernel that was running, or that started the loop, worklist, recursion or steps that was.
    pub kernel: String,
    /// The block's index in its grid.
    pub block: Dim3,
    /// The thread's index in its block.
    pub thread: Dim3,
    /// The message. On a GPU it is empty unless it was a literal, or is that of an index out of bounds.
    pub message: String,
    /// If a bounds check failed: the index, and the length. None if either is too large for a `u32`.
    pub out_of_bounds: Option<(u32, u32)>,
    /// How many threads panicked in all.
    pub count: u64,
}

/// The error in an outcome. A panic comes first, since other failures may follow from it, unless a team had
/// stopped before it.
pub(crate) fn check(
    outcome: &Outcome,
    root: &str,
    limits: &Limits,
    earlier_panics: u64,
    name_at: impl Fn(u64) -> String,
) -> Result<()> {
    if outcome.panics > 0 && outcome.team_stopped != STOPPED_FIRST {
        let panic = &outcome.panic;
        let message = match panic.out_of_bounds {
            0 if outcome.refused_allocation > 0 && text(&panic.file).ends_with("alloc.rs") => {
                heap_is_full(outcome.refused_allocation, earlier_panics)
            }
            0 => text(&panic.message),
            _ => format!("{BEFORE_LEN}{}{BEFORE_INDEX}{}", panic.len, panic.index),
        };
        Err(Error::Panic(Box::new(KernelPanic {
            file: text(&panic.file),
            line: panic.line,
            kernel: name_at(panic.kernel),
            block: dim(panic.block),
            thread: dim(panic.thread),
            out_of_bounds: bounds_in(&message),
            message,
            count: outcome.panics,
        })))
    } else if outcome.failed_launches > 0 {
        let failure = &outcome.launch_failure;
        let cause = LaunchError::from_code(failure.cause);
        Err(Error::Launch(Box::new(FailedLaunch {
            parent: name_at(failure.parent),
            child: name_at(failure.child),
            grid: Grid::new(dim(failure.grid), dim(failure.block)).with_shared_bytes(failure.shared_bytes),
            cause,
            count: outcome.failed_launches,
            queue_needed: (outcome.queue_needed > 0).then_some(outcome.queue_needed),
            limit: match cause {
                LaunchError::TooDeep => Some(limits.max_depth),
                LaunchError::TailChainTooLong => Some(limits.max_tail_chain),
                LaunchError::QueueFull => Some(limits.capacity().launches),
                _ => None,
            },
        })))
    } else if outcome.task_memory_full != 0 {
        Err(Error::TaskMemoryFull { kernel: root.into(), bytes: limits.task_bytes })
    } else if outcome.worklist_needed > 0 {
        let (needed, capacity) = (outcome.worklist_needed, outcome.worklist_capacity);
        Err(Error::WorklistFull { kernel: root.into(), needed, capacity })
    } else if outcome.worklist_endless != 0 {
        Err(Error::WorklistEndless { kernel: root.into(), max_levels: limits.max_levels })
    } else if outcome.output_needed > 0 {
        let (needed, capacity) = (outcome.output_needed, outcome.output_capacity);
        Err(Error::OutputFull { kernel: root.into(), needed, capacity })
    } else if outcome.steps_endless != 0 {
        Err(Error::StepsEndless { kernel: root.into(), max_levels: limits.max_levels })
    } else {
        Ok(())
    }
}

fn heap_is_full(bytes: u64, earlier_panics: u64) -> String {
    let advice = match earlier_panics {
        0 => "allocate less at once, or call `Device::set_heap_size` before the first launch".into(),
        threads => format!(
            "{threads} threads panicked in this module's earlier launches, and what they held is still \
             allocated; to free it, drop the `Module`, its clones and its launches, and load the image again"
        ),
    };
    format!("the device heap has no room for {bytes} bytes; {advice}")
}

/// The index and the length in a bounds check's message. The CPU back end gives them no other way.
fn bounds_in(message: &str) -> Option<(u32, u32)> {
    let (len, index) = message.strip_prefix(BEFORE_LEN)?.split_once(BEFORE_INDEX)?;
    Some((index.parse().ok()?, len.parse().ok()?))
}

pub(crate) fn dim([x, y, z]: [u32; 3]) -> Dim3 {
    Dim3::new(x, y, z)
}

fn text(padded: &[u8]) -> String {
    String::from_utf8_lossy(padded.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}

/// A grid in CUDA's notation.
pub(crate) struct Chevrons(pub Grid);

impl fmt::Display for Chevrons {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = |size: Dim3| if (size.y, size.z) == (1, 1) { size.x.to_string() } else { triple(size) };
        write!(f, "<<<{}, {}, {}>>>", size(self.0.blocks), size(self.0.threads), self.0.shared_bytes)
    }
}

fn triple(Dim3 { x, y, z }: Dim3) -> String {
    format!("({x}, {y}, {z})")
}

impl fmt::Display for FailedLaunch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { parent, child, cause, count, .. } = self;
        write!(f, "`{parent}` could not launch `{child}`{}: {cause}", Chevrons(self.grid))?;
        if let Some(limit) = self.limit {
            write!(f, " (now {limit})")?;
        }
        if let Some(needed) = self.queue_needed {
            write!(f, "; the queue needed a capacity of {needed}")?;
        }
        write!(f, "; {count} {} failed", if *count == 1 { "launch" } else { "launches" })
    }
}

impl fmt::Display for KernelPanic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kernel, file, line, message, count, .. } = self;
        let (block, thread) = (triple(self.block), triple(self.thread));
        write!(f, "kernel `{kernel}` panicked at {file}:{line} in block {block}, thread {thread}")?;
        if !message.is_empty() {
            write!(f, ": {message}")?;
        }
        if *count > 1 {
            write!(f, "; {count} threads panicked")?;
        }
        Ok(())
    }
}

impl std::error::Error for FailedLaunch {}

impl std::error::Error for KernelPanic {}

#[cfg(test)]
mod tests {
    use bytemuck::Zeroable;
    use dynpar_device::abi::LaunchFailure;

    use super::*;

    fn message(fill: impl FnOnce(&mut Outcome)) -> String {
        let mut outcome = Outcome::zeroed();
        fill(&mut outcome);
        let result =
            check(&outcome, "root", &Limits::new().queue_capacity(10), 3, |address| format!("k{address}"));
        result.map_or_else(|error| error.to_string(), |()| "ok".into())
    }

    #[test]
    fn a_failed_launch_says_who_what_why_and_how_many() {
        let text = message(|outcome| {
            (outcome.failed_launches, outcome.queue_needed) = (7, 17);
            outcome.launch_failure = LaunchFailure {
                parent: 1,
                child: 2,
                cause: 11,
                grid: [3, 4, 1],
                block: [5, 1, 1],
                shared_bytes: 6,
            };
        });
        assert_eq!(
            text,
            "`k1` could not launch `k2`<<<(3, 4, 1), 5, 6>>>: the launch queue is full; raise `queue_capacity` \
             (now 10); the queue needed a capacity of 17; 7 launches failed"
        );
    }

    #[test]
    fn a_panic_outranks_what_follows_from_it() {
        let text = message(|outcome| {
            (outcome.panics, outcome.failed_launches) = (1, 1);
            outcome.panic.file[..4].copy_from_slice(b"a.rs");
            (outcome.panic.line, outcome.panic.out_of_bounds, outcome.panic.index, outcome.panic.len) =
                (9, 1, 5, 4);
        });
        assert_eq!(
            text,
            "kernel `k0` panicked at a.rs:9 in block (0, 0, 0), thread (0, 0, 0): index out of bounds: the len \
             is 4 but the index is 5"
        );
    }

    #[test]
    fn a_stopped_team_outranks_only_a_later_panic() {
        let text = |stopped| {
            message(|outcome| (outcome.panics, outcome.output_needed, outcome.team_stopped) = (1, 9, stopped))
        };
        assert!(text(STOPPED_FIRST).contains("9 elements") && text(1).contains("panicked"));
    }

    #[test]
    fn a_full_heap_is_blamed_only_for_the_allocators_own_panic() {
        let text = |file: &[u8]| {
            message(|outcome| {
                (outcome.panics, outcome.refused_allocation) = (1, 64);
                outcome.panic.file[..file.len()].copy_from_slice(file);
            })
        };
        assert!(
            text(b"alloc/src/alloc.rs").contains("no room for 64 bytes; 3 threads panicked in this module")
        );
        assert!(!text(b"a.rs").contains("heap"));
    }

    #[test]
    fn a_full_queue_that_the_kernel_handled_is_no_error() {
        assert_eq!(message(|outcome| outcome.queue_needed = 99), "ok");
    }
}
