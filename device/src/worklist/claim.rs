//! Who may push to a list and who starts its run. `README.md` gives the whole protocol.

use super::storage::{self, Storage};
use crate::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::runtime::context;
use crate::sharing::{identity, warp_stage};

/// Why a list turns a caller away.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    Abandoned,
    OtherCall,
    Racing,
}

impl Refusal {
    #[inline(always)]
    pub fn message(self) -> &'static str {
        match self {
            Self::Abandoned => {
                "a launch that failed left this worklist in the middle of a run; wait for it first"
            }
            Self::OtherCall => {
                "this worklist is running another body; start the second run from a tail launch"
            }
            Self::Racing => {
                "this push races with a run of the worklist; push before the run starts, from its tasks, or \
                 from a tail launch"
            }
        }
    }
}

/// Tells one call of `run` from another. It is never 0.
#[derive(Clone, Copy)]
pub struct Call(u64);

impl Call {
    /// Each closure in the source has a type of its own, which `S` holds.
    #[inline(always)]
    pub fn new<S: 'static>(line: u32, threads: u32) -> Self {
        Self(identity::<S>() ^ (u64::from(line) << 32 | u64::from(threads) << 1) | 1)
    }
}

/// The places that a push has reserved, and must fill before it calls [`Places::commit`].
#[derive(Clone, Copy)]
pub struct Places {
    pub level: u32,
    /// It may be past the list's capacity.
    pub first: u64,
    is_guest: bool,
}

impl Places {
    #[inline(always)]
    pub fn commit(self, list: Storage) {
        if self.is_guest {
            list.door().leave();
        }
    }
}

/// Reserves `count` places in the next level that starts.
#[inline(always)]
pub fn reserve(list: Storage, count: u32) -> Result<Places, Refusal> {
    let is_guest = list.door().enter();
    let level = list.next_level().load(Relaxed);
    if is_abandoned(list) {
        // No run can start before the host's repair, which also clears the door.
        return Err(Refusal::Abandoned);
    }
    if !is_guest && !list.door().is_held_by_this_block() {
        return Err(Refusal::Racing);
    }
    // A resident team's threads do not wait for `next_level` to be stored.
    let level = if is_guest { level } else { warp_stage::level().unwrap_or(level) };
    let first = storage::pushed(list.tally(level).fetch_add(count.into(), Relaxed));
    Ok(Places { level, first, is_guest })
}

/// Whether the caller must start the run. If not, the same call has asked for one that has not ended.
#[inline(always)]
pub fn acquire(list: Storage, call: Call) -> Result<bool, Refusal> {
    let holder = match list.call().load(Relaxed) {
        0 => list.call().compare_exchange(0, call.0, Acquire).unwrap_or_else(|holder| holder),
        holder => holder,
    };
    if holder == 0 {
        // The run before may be between the last two steps of `release`.
        list.door().wait_until_open();
        list.launch().store(context::outcome() as u64, Relaxed);
        Ok(true)
    } else if is_abandoned(list) {
        Err(Refusal::Abandoned)
    } else if holder == call.0 {
        Ok(false)
    } else {
        Err(Refusal::OtherCall)
    }
}

/// Closes the door, and gives the number of tasks that `level` then has for good.
#[inline(always)]
pub fn seal(list: Storage, level: u32) -> u64 {
    let tasks = list.door().close(|| list.tally(level).load(Relaxed));
    if level == 0 {
        list.tally(0).store(0, Relaxed);
    }
    storage::pushed(tasks)
}

/// Ends a run, whose door is closed, and leaves the list empty.
#[inline(always)]
pub fn release(list: Storage) {
    for level in 0..3 {
        list.counter(level).store(0, Relaxed);
    }
    list.next_level().store(0, Relaxed);
    list.launch().store(0, Relaxed);
    // In this order, a thread whose push gets in cannot take this run for the one that will run its task.
    list.call().store(0, Release);
    list.door().open();
}

/// The host never runs two launches that share a list at once. So another launch's run can no longer end.
#[inline(always)]
fn is_abandoned(list: Storage) -> bool {
    let launch = list.launch().load(Relaxed);
    launch != 0 && launch != context::outcome() as u64
}

#[cfg(test)]
mod models {
    use super::*;
    use crate::sys::model::{self, Plain};

    const CALL: Call = Call(1);

    fn list() -> Storage {
        // SAFETY: it has a header, and the models keep their tasks elsewhere.
        unsafe { Storage::new(model::zeroed::<[u64; storage::HEADER_WORDS as usize]>().cast(), 0) }
    }

    /// A flat kernel's context, which a refused push reads.
    fn open_context() {
        const WORDS: usize = size_of::<crate::abi::KernelInfo>() / 8;
        static KERNEL: [u64; WORDS] = [0; WORDS];
        // SAFETY: zeros are a `KernelInfo` and a `Header`, and the block's context is its own.
        unsafe { context::open_flat(&core::mem::zeroed(), &*(&raw const KERNEL).cast()) };
    }

    /// Writes a task where its level keeps it, if the push gets in.
    fn push(list: Storage, slots: [Plain; 2]) -> Option<u32> {
        open_context();
        let places = reserve(list, 1).ok()?;
        assert_eq!(places.first, 0);
        slots[places.level as usize].set(7);
        places.commit(list);
        Some(places.level)
    }

    /// Gives the number of tasks, having read them.
    fn run_level(list: Storage, level: u32, slots: [Plain; 2]) -> u64 {
        let tasks = seal(list, level);
        assert_eq!(slots[level as usize].get(), 7 * tasks);
        list.next_level().store(level + 1, Relaxed);
        tasks
    }

    #[test]
    fn a_racing_push_is_run_whole_or_starts_the_next_run_or_is_refused() {
        model::check(|| {
            let (list, slots) = (list(), [Plain::new(), Plain::new()]);
            assert_eq!(model::as_block(0, 1, || acquire(list, CALL)), Ok(true));
            let pusher = model::spawn(0, 1, move || push(list, slots).map(|_| acquire(list, CALL).unwrap()));
            let ran = run_level(list, 0, slots);
            release(list);
            let (starts_a_run, kept) = (pusher.join().unwrap(), list.tally(0).load(Relaxed));
            assert_eq!(ran + kept, u64::from(starts_a_run.is_some()));
            assert!(kept == 0 || starts_a_run == Some(true), "a task waits for a run that nobody starts");
        });
    }

    #[test]
    fn a_push_that_gets_in_behind_a_launch_joins_the_next_level() {
        model::check(|| {
            let (list, slots) = (list(), [Plain::new(), Plain::new()]);
            assert_eq!(run_level(list, 0, slots), 0);
            list.next_level().store(0, Relaxed);
            let pusher = model::spawn(0, 1, move || push(list, slots));
            model::as_block(0, 1, || {
                list.next_level().store(1, Relaxed);
                list.door().hold();
                context::note_launch();
            });
            let ran = run_level(list, 1, slots);
            assert_eq!(pusher.join().unwrap(), (ran == 1).then_some(1));
        });
    }

    #[test]
    fn the_end_of_a_run_never_opens_the_next_runs_door() {
        model::check(|| {
            let list = list();
            assert_eq!(model::as_block(0, 1, || acquire(list, CALL)), Ok(true));
            seal(list, 0);
            let next = model::spawn(0, 1, move || acquire(list, CALL).unwrap().then(|| seal(list, 0)));
            release(list);
            let has_started = next.join().unwrap().is_some();
            assert_eq!(list.door().enter(), !has_started);
        });
    }
}
