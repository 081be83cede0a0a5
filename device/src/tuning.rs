//! Every constant that was chosen by measuring, with what it trades. Results never depend on them.
//!
//! They were measured on an H100 and an H200.

// The hardware.

/// The most threads that any multiprocessor holds.
pub const RESIDENT_THREADS: u32 = 2048;

/// The most blocks that any multiprocessor holds.
pub const RESIDENT_BLOCKS: u32 = 32;

/// How often `grid::sync` looks for a block that may never come. Each look is two trips to memory, so this
/// is about ten seconds: fewer would fail a slow kernel, and more would hang a wrong one for longer.
pub const GRID_SYNC_POLLS: u32 = 1 << 25;

// Admission.

/// The threads of the drain's one block. More would retire an epoch's frames sooner, and start later.
pub const DRAIN_THREADS: u32 = 256;

/// The largest batch that the drain launches itself. One multiprocessor launches at half the device's rate,
/// but a grid to share the work takes a launch of its own.
pub const DRAIN_BATCH: u32 = 64;

/// The threads in a block of that grid. Small blocks spread over more multiprocessors.
pub const ISSUER_THREADS: u32 = 32;

/// The most slots of a budget that only loops get. Each is one less for the kernel's own launches.
pub const SPARE_SLOTS: u32 = 8;

/// A loop queues a child grid only while this many cells of the launch queue, and half of it, stay free for
/// the kernel's own launches, which would fail without them. Threads that look at one moment may all find room.
pub const SPARE_CELLS: u32 = 1 << 12;

/// From this length on, each grid of a chain of tail launches draws a ticket before it knows that it needs
/// one. That hides a trip to memory, and wastes a slot at the chain's end.
pub const LONG_CHAIN: u32 = 64;

/// The rows of the report's table that are tried before a grid is counted without its kernel and depth.
pub const TALLY_PROBES: usize = 32;

/// The elements that each thread of `memcpy_async` and `memset_async` moves. More overlap their loads,
/// and leave a short copy fewer threads.
pub const COPIES_PER_THREAD: u32 = 4;

// Loops.

/// For each lane that calls, the longest range that part of a warp runs itself rather than wait for a child grid.
pub const LONE_RANGE: u32 = 32;

/// The longest range that one of such lanes runs alone. Running it together costs a shuffle for each lane.
pub const GROUP_RANGE: u32 = 64;

/// The longest range for which a lane's own loop can beat the shuffles that share it with the warp.
pub const SERIAL_RANGE: u32 = 8;

/// The largest total for which a warp's merges are unrolled.
pub const UNROLLED_TOTAL_BYTES: usize = 24;

/// How many plain indices one of `for_each_nested` is taken to cost.
pub const NESTED_COST: u32 = 32;

/// A warp makes an offer if one of its ranges is this many times `warp_range`. An offer costs about ten trips to
/// memory, and gains nothing where all warps are as busy.
pub const LONG_RANGE: f32 = 1.5;

/// The same in a grid that fills the device. Smaller grids lie in between.
pub const LONG_RANGE_IN_FULL_GRID: f32 = 4.0;

/// How many parts a long range is cut into. Smaller parts end closer together, and cost more claims.
pub const PARTS_OF_LONG_RANGE: f32 = 4.0;

/// Inside another loop's body, a warp takes on this many times more before it looks for help.
pub const INNER_PATIENCE: f32 = 8.0;

/// A launch costs a warp as much time as this many times `warp_range` indices.
pub const LAUNCH_WORTH: f32 = 4.0;

/// For each device-full of blocks that has yet to start, a warp takes on this much more before it looks for help.
/// Too little makes offers that gain nothing, and too much leaves a warp running after the grid's end.
pub const PATIENCE_PER_WAVE: f32 = 0.5;

/// How many warps an offer is expected to get. Too many leave the longest ranges to too few warps, and too few
/// launch child grids that cost more than they gain.
pub const HELPERS: f32 = 12.0;

/// The same in a grid that leaves half the device idle, where a child grid gets far more.
pub const HELPERS_IN_SMALL_GRID: f32 = 8.0;
/// The same for `for_each_nested` in any grid. Its steps may each outlast a launch.
pub const NESTED_HELPERS: f32 = 0.5;

/// A grid that fills under one part in this many of the device hands even its short nested ranges to a child grid.
/// Each takes room in the range queue, and an atomic.
pub const SPARSE_GRID: f32 = 4.0;

/// A grid's last blocks, of which every warp looks for offers, are this many threads for each multiprocessor. More
/// keep later blocks from starting. For `for_each_nested`, whose parts take long, they are a device-full.
pub const LAST_THREADS: u32 = 512;

/// Before a grid's last blocks, one warp in this many looks for offers. Looking is a trip to memory.
pub const HELPER_EVERY: u32 = 8;

/// How many notices a warp tries before it runs a part itself and tries again.
pub const NOTICE_TRIES: u32 = 3;

/// The warps in a block of a loop's child grid. Its launch bounds allow either size.
pub const RANGE_WARPS: u32 = 8;
/// The same for `for_each_nested`. Shared memory lets only four blocks be resident, so larger ones hide more latency.
pub const NESTED_WARPS: u32 = 10;

/// That grid's blocks for each multiprocessor, of which four or five are resident. More even out indices of different
/// cost, but each takes time to start, and each warp that cuts a reduction pays a fence.
pub const REDUCTION_BLOCKS: u32 = 10;
/// The same for `for_each`.
pub const LOOP_BLOCKS: u32 = 20;
/// The same for `for_each_nested`.
pub const NESTED_BLOCKS: u32 = 4;

/// The spans for each warp of a nested loop's grid. More end closer together, and each costs a claim and a search.
pub const NESTED_SPANS: u32 = 32;

/// A thread's sleep between looks at a site that is being made. Without one, its looks slow the thread that makes it.
pub const SITE_NANOS: u32 = 200;

/// The fewest steps of 32 indices for which a range that its site has no room for gets a grid of its own.
pub const OWN_GRID_STEPS: u32 = 128;

/// Where a site is full of ranges like it, a range gets one only from this many steps for each calling lane.
/// Thousands of launches take longer than running shorter ones in place.
pub const ORDINARY_STEPS: u32 = 2048;

/// The steps for each warp of such a grid.
pub const STEPS_PER_CHILD_WARP: u32 = 32;

/// The indices that a lane of `find` tests by itself, one after another. Most searches end early, and a warp's
/// lanes wait for the slowest.
pub const LONE_TESTS: u32 = 4;

// Segments.

/// The warps in a block of `Grid::for_segments`. A block keeps its room until its slowest warp ends, and smaller ones
/// take longer to start.
pub const SEGMENT_WARPS: u32 = 4;

/// From this many columns on, lanes run even long cells alone if the warp's are about equal. With fewer, each load
/// would use only a part of the memory that it fetches.
pub const LEAST_EVEN_COLUMNS: u32 = 8;

/// They are about equal if each differs from the first by at most one part in this many.
pub const EVEN_PARTS: u32 = 8;

/// A lane that runs a cell alone has eight loads under way if totals are at most this large, and else four.
pub const PAIRED_BYTES: usize = 4;

/// Queueing this many strips takes a grid as long as one step takes a warp.
pub const STRIPS_PER_STEP: u32 = 64;

/// A strip counts as ordinary only if this many of 32 sampled segments are about as long. Fewer may be chance.
pub const LEAST_ALIKE: u32 = 4;

/// Once the range queue is nearly full, a strip must be this many times as long to get a place.
pub const CROWDED_PATIENCE: u32 = 16;

/// As [`REDUCTION_BLOCKS`], for the grid that runs long strips.
pub const STRIP_BLOCKS: u32 = 8;

// Steps.

/// In a step of few indices, a warp takes up to 2 to the power of this many before more than an eighth of the warps
/// get any. Fewer end their inner loops sooner, and more leave fewer warps to take turns at issuing instructions.
pub const SPARSE_STEP_SHIFT: i32 = 3;
/// That eighth, as a shift.
pub const SPARSE_WARPS_SHIFT: i32 = 3;

/// The team shares an inner loop of `warp_range` divided by this. Sharing costs the step a second barrier.
pub const TEAM_RANGE_DIVISOR: u32 = 4;

/// The most doublings of that length in a step where each warp has many turns, which even out longer loops.
pub const TEAM_RANGE_DOUBLINGS: i32 = 2;
/// They begin past 2 to the power of this many indices for each warp.
pub const MANY_TURNS_SHIFT: i32 = 7;

/// In `flat_map`, a warp shares nothing if it has at most this many quarters of the mean number of elements. More
/// let the last warp end later, and fewer queue loops that gain nothing by it.
pub const FAIR_QUARTERS: u64 = 6;

/// From this mean length on, the loops of `flat_map` are widened to start and end at multiples of 32. Some lanes then
/// idle, but a warp writes whole lines of memory.
pub const WIDENED_LEN: u64 = 64;

/// The bytes of values that a thread holds in one round of a scan, twice over. More make fewer rounds, and spill.
pub const SCAN_BYTES: usize = 48;

// Worklists.

/// The words of shared memory in which each warp of a team gathers its pushes. More take fewer atomics, and more
/// of the cache.
pub const WARP_STAGE_WORDS: u32 = 112;

/// A warp empties its stage once it holds this many tasks, and looks after at most so many steps of a loop.
/// Each look is a few loads, and each push to a full stage may be an atomic in global memory.
pub const WARP_STAGE_TRIM: u32 = 40;
pub const STEPS_PER_TRIM: u32 = 16;

/// The words of shared memory in which a block gathers its pushes. With the block's context and what CUDA
/// reserves that makes 2 KB, so four blocks fill the 8 KB that a child grid gets. 4 KB made a search 1.6 times slower.
pub const STAGE_WORDS: u32 = 212;

/// The threads in a block that runs a level, unless the caller chooses.
pub const LEVEL_THREADS: u32 = 256;

/// The tasks of `run_ranges` for each warp of a crew, up to which a level is thin.
pub const RANGES_PER_WARP: u32 = 8;

/// The thin levels in a row after which a crew takes over. Going there and back costs two launches.
pub const THIN_LEVELS: u32 = 32;

/// The blocks for each multiprocessor of a grid whose level's size is not yet known. Too many take time to
/// find that they have nothing to do, and too few leave a large level short of threads.
pub const BLIND_BLOCKS: u32 = 16;

/// Past this many blocks for each multiprocessor, blocks take turns at a level's tasks.
pub const MAX_LEVEL_BLOCKS: u32 = 256;

/// The most blocks for each multiprocessor in the team of `run_blocks`. More make a slower barrier.
pub const TEAM_BLOCKS: u32 = 8;

/// The tasks for each of those blocks up to which a level stays with them, if they fill the device.
pub const FULL_TEAM_TURNS: u32 = 16;
/// The same if they do not, so that a larger grid has more threads.
pub const TEAM_TURNS: u32 = 2;

/// In a wide grid of `run_blocks`, a block draws its next ticket early while this many tasks are left for each block.
/// That saves a trip to memory, but a task that waits behind a long one would delay the level's end.
pub const EARLY_TICKET_TURNS: u32 = 8;

/// How often a team's first block looks for the rest before it starts without them. Waiting longer gets a
/// larger team on a busy device, and delays the first level.
pub const ROLL_CALLS: u32 = 32;

/// The polls at a team's barrier between two looks for a panic. Each look delays a poll by a trip to memory.
pub const POLLS_PER_PANIC_CHECK: u32 = 64;

// Fork and join. A worker's *turn* starts a task on each free lane, and then delivers values.

/// The workers for each multiprocessor, up to 2048 in all. More hide more trips to memory, and take more task memory.
pub const WORKERS: u32 = 16;

/// The workers in a block. CUDA gives a child grid too little shared memory for many small blocks.
pub const BLOCK_WORKERS: u32 = 4;

/// With less task memory than this for each, there are fewer.
pub const BYTES_PER_WORKER: u32 = 32 << 10;

/// The items that a worker's deque holds before it first grows. Each worker that gets a task pays for them.
pub const FIRST_DEQUE: u32 = 128;

/// A worker with more waiting tasks than this gives some away. Fewer spread a thin tree sooner, in more gifts.
pub const KEPT_TASKS: u32 = 32;

/// With this many waiting, a wide fork makes no more children until they have run.
pub const AMPLE_TASKS: u32 = 128;

/// The same while other workers ask. A fork's children can be given away, and the fork itself cannot.
pub const AMPLE_TASKS_WITH_ASKERS: u32 = 384;

/// The largest cell whose call may start in registers, and the most of a cell that is fetched ahead of a poll.
/// Both move bytes that may go unused.
pub const MOVED_CELL_BYTES: usize = 256;

/// The failures in a row after which a worker stops trying to give, until its next turn.
pub const GIFT_TRIES: u32 = 4;

/// The fewest lanes with values for which a turn delivers again, rather than let the others start tasks.
pub const BUSY_LANES: u32 = 20;

/// The turns between a busy worker's looks for answers and gifts. Each look is a trip to memory.
pub const MAIL_EVERY: u32 = 4;

/// The same for workers that ask, while the last look found none.
pub const OFFER_EVERY: u32 = 4;

/// The same for the run's end, a stop or a failure. All workers read those from the same words.
pub const STATUS_EVERY: u32 = 32;

/// The sleeps between an idle worker's looks for those. Each look is a trip to memory, and fewer delay the run's end.
pub const STATUS_NAPS: u32 = 8;

/// An idle worker's sleep between looks. A longer one leaves busy workers more of the memory system, and delays gifts.
pub const IDLE_NANOS: u32 = 200;

// The quick CPU device.

/// How many times `warp_range` a range may be and still run on its own thread, and the least that a core takes of a
/// longer one. Handing a part over costs about as much as a thousand cheap indices.
#[cfg(not(target_arch = "nvptx64"))]
pub const DIRECT_PART: u32 = 4;

/// The most parts of one range, for each core. More even out indices of unlike cost.
#[cfg(not(target_arch = "nvptx64"))]
pub const DIRECT_PARTS_PER_CORE: u32 = 8;
