//! What a launch tree tells the host. All of it is plain bytes, and starts out as zeros.

use bytemuck::{Pod, Zeroable};

/// The rows of the table of grids by kernel and depth.
pub const TALLY_ROWS: usize = 512;

/// Counters that every warp adds to are spread over this many stripes.
pub const STRIPES: usize = 32;

/// The words of each. Stripes that lie closer share a part of the cache, and slow every load from it.
pub const STRIPE_WORDS: usize = 32;

/// In an outcome's `team_stopped`. A team that stops leaves its worklists in the middle of a run, so a later panic may
/// only follow from that.
pub const STOPPED_FIRST: u64 = 2;

/// The failures and counts of one host launch and its descendants.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Outcome {
    /// Set by the host: the device address of a `u32` that the host can read for free. The first
    /// failure of each kind stores 1 there.
    pub alarm: u64,
    /// Set by the host when tracing: the device address of the [`TraceEvent`]s.
    pub trace: u64,
    /// Set by the host when tracing: the events that fit.
    pub trace_capacity: u64,
    /// Events that were due, those that did not fit included.
    pub trace_len: u64,
    /// Launches that failed and that no kernel handled.
    pub failed_launches: u64,
    /// The first of them.
    pub launch_failure: LaunchFailure,
    /// The queue capacity that would have held every launch asked for; 0 if the queue did.
    pub queue_needed: u64,
    /// Threads that panicked.
    pub panics: u64,
    /// The first of them.
    pub panic: Panic,
    /// The bytes of some allocation that the heap had no room for; else 0.
    pub refused_allocation: u64,
    /// The tasks that a level of a worklist pushed, if they did not fit; else 0.
    pub worklist_needed: u64,
    /// The capacity of that worklist.
    pub worklist_capacity: u64,
    /// Not 0 if a worklist was stopped at `max_levels`.
    pub worklist_endless: u64,
    /// Levels that worklists ran.
    pub levels: u64,
    /// Not 0 if a team was stopped at `max_levels` steps.
    pub steps_endless: u64,
    /// The elements of a step's output, if they did not fit; else 0.
    pub output_needed: u64,
    /// The length of the buffer that they were for.
    pub output_capacity: u64,
    /// Not 0 once a team has stopped for a reason that this outcome holds, and that is no panic. It is
    /// [`STOPPED_FIRST`] if no thread had panicked by then.
    pub team_stopped: u64,
    /// Steps that teams ran.
    pub steps: u64,
    /// Not 0 if a recursion ran out of task memory.
    pub task_memory_full: u64,
    /// The recursions under way, and the task memory that they have taken.
    pub task_account: u64,
    /// The most task memory in use at once.
    pub peak_task_bytes: u64,
    /// Tasks that recursions started.
    pub tasks: u64,
    /// The forks of those tasks.
    pub joins: u64,
    /// The times that a worker gave tasks to another.
    pub gifts: u64,
    /// Launches that waited in the queue.
    pub queued: u64,
    /// The most slots counted as pending at once.
    pub peak_pending: u64,
    /// The most bytes of the arena's queues in use at once.
    pub peak_bytes: u64,
    /// Ranges that `for_each` and `reduce` handed to a child grid.
    pub queued_ranges: u64,
    /// Bytes of the range queue asked for since the last drain.
    pub range_bytes: u64,
    /// Slots asked for by a launch that has no drain.
    pub undrained_tickets: u64,
    /// In its low half, the `sites` of the host's grid, whose frame nothing would clear.
    pub root_sites: u64,
    /// Indices that ran in their own grid. The first column counts those on their own warp, and the second
    /// those on another.
    pub indices: [[u64; STRIPE_WORDS]; STRIPES],
    /// The state of `grid::sync`.
    pub grid_barrier: u64,
    /// Child grids that found no room in `tally`.
    pub untallied: u64,
    /// Child grids by kernel and depth: a hash table, where one kernel may have several rows.
    pub tally: [TallyRow; TALLY_ROWS],
}

/// A count of child grids.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct TallyRow {
    /// The kernel and the depth; 0 in an unused row.
    pub key: u64,
    /// How many ran.
    pub grids: u64,
}

impl TallyRow {
    const DEPTH_SHIFT: u32 = 48;

    /// Depths past 65,535 share the last row.
    pub(crate) fn key(kernel: u64, depth: u32) -> u64 {
        kernel | u64::from(depth.min(0xffff)) << Self::DEPTH_SHIFT
    }

    /// The device address of the kernel's [`KernelInfo`](super::KernelInfo).
    pub fn kernel(&self) -> u64 {
        self.key & ((1 << Self::DEPTH_SHIFT) - 1)
    }

    /// The nesting depth. The root's is 0, and a tail launch has its parent's.
    pub fn depth(&self) -> u32 {
        (self.key >> Self::DEPTH_SHIFT) as u32
    }
}

/// A launch that did not happen.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct LaunchFailure {
    /// The device address of the launching kernel's [`KernelInfo`](super::KernelInfo).
    pub parent: u64,
    /// The same for the child.
    pub child: u64,
    /// The cause, for [`LaunchError::from_code`](crate::LaunchError::from_code).
    pub cause: u32,
    /// The child's blocks.
    pub grid: [u32; 3],
    /// The threads of each.
    pub block: [u32; 3],
    /// Its dynamic shared memory.
    pub shared_bytes: u32,
}

/// A panic or a failed bounds check.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Panic {
    /// The device address of the kernel's [`KernelInfo`](super::KernelInfo).
    pub kernel: u64,
    /// The block's index in its grid.
    pub block: [u32; 3],
    /// The thread's index in its block.
    pub thread: [u32; 3],
    /// The source line.
    pub line: u32,
    /// Not 0 if a bounds check failed: then `index` and `len` stand for the message.
    pub out_of_bounds: u32,
    /// The index that was out of bounds.
    pub index: u64,
    /// The length that it was checked against.
    pub len: u64,
    /// The end of the source file's path, padded with zeros.
    pub file: [u8; 256],
    /// The start of the message, padded with zeros. On a GPU, empty unless it is a literal.
    pub message: [u8; 256],
}

/// One grid in the trace. The root's event has `id == parent` and a `kernel` of 0.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct TraceEvent {
    /// The device address of the kernel's [`KernelInfo`](super::KernelInfo).
    pub kernel: u64,
    /// When its first thread began, in nanoseconds on the device's clock.
    pub start_ns: u64,
    /// When its last thread returned; 0 if none did.
    pub end_ns: u64,
    /// Unique in the trace.
    pub id: u32,
    /// The `id` of the grid that launched it.
    pub parent: u32,
    /// Its nesting depth.
    pub depth: u32,
    /// Its stream, for [`StreamKind::from_code`](crate::StreamKind::from_code).
    pub stream: u32,
    /// Its blocks.
    pub grid: [u32; 3],
    /// The threads of each.
    pub block: [u32; 3],
}
