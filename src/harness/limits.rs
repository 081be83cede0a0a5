//! The size of the launch queue for each strategy. None raises CUDA's pending limit.

use dynpar::Limits;

/// The scheduler itself queues a handful of launches at most.
const SMALL_QUEUE: u64 = 4096;

/// The largest queue that [`Limits::queue_capacity`] allows.
const LARGEST_QUEUE: u64 = 1 << 28;

/// The limits of a `dynamic` strategy, which queues next to no launches.
pub fn dynamic_limits() -> Limits {
    Limits::new().queue_capacity(SMALL_QUEUE)
}

/// Limits under which `launches` child grids can all wait at once. `Args` is the tuple of the
/// child's arguments.
pub fn naive_limits<Args>(launches: u64) -> Limits {
    // The first cell of a queued launch holds 24 bytes of arguments, and each further one 72.
    let cells = 1 + (size_of::<Args>() as u64).saturating_sub(24).div_ceil(72);
    Limits::new()
        .queue_capacity(launches.saturating_mul(cells).saturating_add(SMALL_QUEUE).min(LARGEST_QUEUE))
}
