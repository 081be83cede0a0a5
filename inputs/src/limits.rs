//! How large an input may be, by the index type and by this machine's memory.

use std::sync::LazyLock;

use crate::error::Problem;

/// The most vertices of a graph, and the most rows or columns of a matrix.
pub const MAX_VERTICES: u64 = i32::MAX as u64;

/// The most stored edges or matrix entries, and the most keys or points.
pub const MAX_ENTRIES: u64 = u32::MAX as u64;

/// Up to this magnitude, an `f32` holds every whole number.
pub const EXACT_IN_F32: f32 = (1 << f32::MANTISSA_DIGITS) as f32;

/// An offset, and the few values a vertex that any workload keeps.
const BYTES_PER_VERTEX: u64 = 16;

/// A need below this is granted without asking the system.
const NEGLIGIBLE_BYTES: u64 = 64 << 20;

/// The memory that was free when a sizeable input first came up.
static AVAILABLE_BYTES: LazyLock<u64> = LazyLock::new(|| {
    const UNKNOWN: u64 = isize::MAX as u64;
    let Ok(mut system) = sysinfo::System::new() else {
        return UNKNOWN;
    };
    system.refresh_memory();
    if system.total_memory() == 0 {
        return UNKNOWN;
    }
    let container = system.cgroup_limits().map(|limits| limits.total_memory);
    let machine = system.available_memory() + system.free_swap();
    container.map_or(machine, |container| container.min(machine))
});

/// Which limit an input exceeds.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TooLarge {
    /// The index type's: the count, what is counted, and the limit.
    #[error("{0} {1} are more than the limit of {2}")]
    Count(u64, &'static str, u64),
    /// The memory's: the bytes that are needed, and those that are available.
    #[error("this size needs {:.1} GB of memory and {:.1} GB are available", *.0 as f64 / 1e9, *.1 as f64 / 1e9)]
    Memory(u64, u64),
}

impl From<TooLarge> for Problem {
    fn from(limit: TooLarge) -> Self {
        Problem::new(limit.to_string(), "check the size, or use a smaller input")
    }
}

/// Checks that a graph or matrix of this size can be built.
pub(crate) fn check_sparse(vertices: u64, entries: u64, with_values: bool) -> Result<(), TooLarge> {
    check_count(vertices, "vertices, rows or columns", MAX_VERTICES)?;
    check_count(entries, "edges or entries", MAX_ENTRIES)?;
    check_memory(vertices * BYTES_PER_VERTEX + entries * if with_values { 12 } else { 8 })
}

/// Checks that `count` items of `size` bytes each can be held. `what` names them, in the plural.
///
/// # Errors
/// If they are more than [`MAX_ENTRIES`], or do not fit in the free memory.
pub fn check_list(count: u64, what: &'static str, size: u64) -> Result<(), TooLarge> {
    check_count(count, what, MAX_ENTRIES)?;
    check_memory(count.saturating_mul(size))
}

fn check_count(count: u64, what: &'static str, limit: u64) -> Result<(), TooLarge> {
    if count > limit {
        return Err(TooLarge::Count(count, what, limit));
    }
    Ok(())
}

fn check_memory(bytes: u64) -> Result<(), TooLarge> {
    if bytes > NEGLIGIBLE_BYTES && bytes > *AVAILABLE_BYTES {
        return Err(TooLarge::Memory(bytes, *AVAILABLE_BYTES));
    }
    Ok(())
}
