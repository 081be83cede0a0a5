//! The operating system's threads that run kernels.
//!
//! Each run has a *leader* to itself, so it goes on whatever other machines do. All runs share the *helpers*.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Condvar, LazyLock, Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

use crate::block::overflow;
use crate::{Cause, Machine};

/// Past this many runs at once, the next waits a while for one to end. Each thread keeps up to 1024 stacks of two
/// mappings each, and Linux allows a process 65,530.
const USUAL_LEADERS: usize = 8;
const PATIENCE: Duration = Duration::from_secs(1);

static HELPERS: LazyLock<Result<ThreadPool, ThreadPoolBuildError>> =
    LazyLock::new(|| start(Machine::workers().saturating_sub(1).max(1)));

static LEADERS: Mutex<Leaders> = Mutex::new(Leaders { idle: Vec::new(), count: 0 });
static LEADER_IS_IDLE: Condvar = Condvar::new();

struct Leaders {
    idle: Vec<ThreadPool>,
    count: usize,
}

fn start(threads: usize) -> Result<ThreadPool, ThreadPoolBuildError> {
    let builder = ThreadPoolBuilder::new().num_threads(threads).thread_name(|_| "dynpar-cpu".to_owned());
    builder.start_handler(|_| overflow::watch_this_thread()).build()
}

fn take_leader() -> Result<ThreadPool, ThreadPoolBuildError> {
    let leaders = LEADERS.lock().unwrap_or_else(PoisonError::into_inner);
    let is_crowded = |leaders: &mut Leaders| leaders.idle.is_empty() && leaders.count >= USUAL_LEADERS;
    let (mut leaders, _) = LEADER_IS_IDLE
        .wait_timeout_while(leaders, PATIENCE, is_crowded)
        .unwrap_or_else(PoisonError::into_inner);
    leaders.idle.pop().map_or_else(|| start(1).inspect(|_| leaders.count += 1), Ok)
}

/// Runs `work` on a leader, which also tells it when it started. Gives nothing if it is still running after `limit`.
pub(crate) fn lead<R: Send + 'static>(
    limit: Duration,
    work: impl FnOnce(Instant) -> R + Send + 'static,
) -> Result<Option<R>, Cause> {
    let leader = take_leader().map_err(|error| Cause::Resources(error.to_string()))?;
    let ((sender, receiver), started) = (mpsc::channel(), Instant::now());
    leader.spawn(move || {
        let result = catch_unwind(AssertUnwindSafe(|| work(started)));
        // It stays so for good if a kernel's thread was abandoned while it unwound.
        _ = sender.send((result, std::thread::panicking()));
    });
    let result = receiver.recv_timeout(limit).ok();
    let mut leaders = LEADERS.lock().unwrap_or_else(PoisonError::into_inner);
    match result {
        Some((_, false)) => leaders.idle.push(leader),
        _ => leaders.count -= 1,
    }
    drop(leaders);
    LEADER_IS_IDLE.notify_one();
    Ok(result.map(|(result, _)| result.unwrap_or_else(|panic| resume_unwind(panic))))
}

/// Has a helper run `work`, whenever one is free. That may be never.
pub(crate) fn ask_for_help(work: impl FnOnce() + Send + 'static) {
    if let Ok(helpers) = &*HELPERS {
        helpers.spawn(work);
    }
}
