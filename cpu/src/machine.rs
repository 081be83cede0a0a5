//! The device, as the host sees it.

use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::check::{self, Token};
use crate::choices::Choices;
use crate::grid::{self, Pool};
use crate::status::{CHECKED, COUNTS, DIRECT};
use crate::{Cause, Fault, Launch, leaders};

/// CUDA's default limit on pending device launches.
pub const DEFAULT_PENDING_LIMIT: u32 = 2048;

/// The most threads in a cooperative grid, each of which needs a stack of its own.
pub const MAX_COOPERATIVE_THREADS: u32 = 8192;

/// A worker keeps up to 1024 stacks of two mappings each, and Linux allows a process 65,530.
const MAX_WORKERS: usize = 16;

/// How long the threads of a run have to stop, once it has passed its time limit.
const GRACE: Duration = Duration::from_secs(2);

/// A model of one GPU. Runs from several host threads share its pool of pending launches.
#[derive(Debug)]
pub struct Machine {
    pool: Pool,
    choices: Mutex<Choices>,
    mode: Mode,
    time_limit: Option<Duration>,
}

/// What a machine does about the scheduler of `dynpar-device`.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// It runs it as a GPU would.
    Scheduled,
    /// It lets loops and recursions go round it.
    Direct,
    /// It runs it, on one core, and checks the user's code.
    Checked,
}

/// What all blocks of one run share.
#[derive(Clone)]
pub(crate) struct Conditions {
    pub pool: Pool,
    /// Bits of each thread's status.
    pub style: u32,
    started: Instant,
    time_limit: Option<Duration>,
}

impl Conditions {
    pub fn check_time(&self) -> Result<(), Cause> {
        let passed = self.time_limit.filter(|&limit| self.started.elapsed() > limit);
        passed.map_or(Ok(()), |limit| Err(Cause::TimeLimit { limit, has_stopped: true }))
    }
}

impl Default for Machine {
    fn default() -> Self {
        Self::new()
    }
}

impl Machine {
    /// A machine with the default pending limit and no seed.
    pub fn new() -> Self {
        Self {
            pool: Pool::new(DEFAULT_PENDING_LIMIT),
            choices: Mutex::default(),
            mode: Mode::Scheduled,
            time_limit: None,
        }
    }

    /// How many blocks run at once when there is no seed.
    pub fn workers() -> usize {
        static CORES: LazyLock<usize> =
            LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
        CORES.min(MAX_WORKERS)
    }

    /// Sets how many device launches may be pending. One more is a [`Fault`].
    pub fn set_pending_limit(&mut self, limit: u32) {
        self.pool = Pool::new(limit);
    }

    /// The most launches that have been pending at once since the limit was set.
    #[doc(hidden)]
    pub fn peak_pending(&self) -> u32 {
        self.pool.peak()
    }

    /// Runs on one core from now on, and shuffles whatever CUDA leaves unordered: launches, blocks, warps
    /// and lanes. Up to eight blocks are resident, and any thread may lose its turn in
    /// [`interleave`](crate::thread::interleave). The same seed and launches give the same order.
    pub fn set_seed(&mut self, seed: impl Into<Option<u64>>) {
        self.choices = Mutex::new(Choices::new(seed.into()));
    }

    #[doc(hidden)]
    pub fn set_mode(&mut self, mode: Mode) {
        self.mode = mode;
    }

    /// Ends each later run that takes longer than `limit`, with a [`Cause::TimeLimit`].
    ///
    /// A thread stops in [`interleave`](crate::thread::interleave) or where it waits. If one does neither for two
    /// more seconds, the run returns without it.
    ///
    /// # Safety
    ///
    /// If that happens, all that the run may use must stay valid for ever, and nothing else may use it.
    pub unsafe fn set_time_limit(&mut self, limit: Option<Duration>) {
        self.time_limit = limit;
    }

    /// Runs `launches` as one host stream would: each with all its descendants, then the next.
    ///
    /// # Safety
    ///
    /// Each entry must be sound to call with its parameters from many threads at once. After a
    /// fault, waiting threads are abandoned without running their destructors.
    pub unsafe fn run(&self, launches: &[Launch]) -> Result<(), Fault> {
        let Some(first) = launches.first() else { return Ok(()) };
        let launches = launches.to_vec();
        self.on_leader(first, move |run, mut choices, mut token| {
            // Any after the first are the scheduler's.
            let mut grids = launches.into_iter().map(|launch| launch.into_record(std::mem::take(&mut token)));
            grids.try_for_each(|grid| grid::run_tree(grid, run, choices.fork()))
        })
    }

    /// Runs one grid with all its blocks resident, so that it may call
    /// [`grid_sync`](crate::thread::grid_sync). It cannot launch.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run).
    pub unsafe fn run_cooperative(&self, launch: &Launch) -> Result<(), Fault> {
        let copy = launch.clone();
        self.on_leader(launch, |run, choices, token| {
            grid::run_cooperative(copy.into_record(token), run, choices)
        })
    }

    fn on_leader(
        &self,
        launch: &Launch,
        work: impl FnOnce(&Conditions, Choices, Token) -> Result<(), Fault> + Send + 'static,
    ) -> Result<(), Fault> {
        crate::panic::install_hook();
        let (pool, time_limit, is_checked) = (self.pool.clone(), self.time_limit, self.mode == Mode::Checked);
        let mut choices = self.choices.lock().unwrap_or_else(PoisonError::into_inner).fork();
        if is_checked && !choices.is_shuffled() {
            choices = Choices::new(Some(0));
        }
        let counts = if choices.is_shuffled() || time_limit.is_some() { COUNTS } else { 0 };
        let style = match self.mode {
            Mode::Direct if !choices.is_shuffled() => counts | DIRECT,
            Mode::Checked => counts | CHECKED,
            _ => counts,
        };
        let limit = time_limit.unwrap_or(Duration::MAX);
        let result = leaders::lead(limit.saturating_add(GRACE), move |started| {
            let run = |token| work(&Conditions { pool, style, started, time_limit }, choices, token);
            if is_checked { check::checking(run) } else { run(Token::NONE) }
        });
        let result = result.and_then(|result| result.ok_or(Cause::TimeLimit { limit, has_stopped: false }));
        result.map_err(|cause| grid::refusal(launch, cause))?
    }
}
