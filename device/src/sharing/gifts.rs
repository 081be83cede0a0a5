//! One thread's steps in giving tasks to an idle worker, and in sending their values back.
//!
//! `forks/README.md` gives the protocol and names its invariants.

use crate::atomic::Atomic;
use crate::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::sys;

/// A bit for each, in one word for each lane, so that a warp looks for requests with one load.
pub const MAX_WORKERS: u32 = 32 * 64;

/// A bit for each worker that has asked for a gift, and then a letterbox for each.
#[derive(Clone, Copy)]
pub struct Requests(*mut u64);

impl Requests {
    pub const BIT_BYTES: u32 = MAX_WORKERS / 8;

    /// # Safety
    ///
    /// `memory` must hold `BIT_BYTES` zeros and then a `u32` for each worker, and serve for nothing else. Workers
    /// are numbered from 0, and are at most `MAX_WORKERS`.
    #[inline(always)]
    pub unsafe fn new(memory: *mut u64) -> Self {
        Self(memory)
    }

    #[inline(always)]
    fn bits(self, nth: u32) -> Atomic<u64> {
        // SAFETY: the promise made to `new`.
        unsafe { Atomic::global(self.0.add(nth as usize % 32)) }
    }

    #[inline(always)]
    fn letterbox(self, worker: u32) -> Atomic<u32> {
        // SAFETY: the same.
        unsafe {
            Atomic::global(self.0.byte_add(Self::BIT_BYTES as usize).cast::<u32>().add(worker as usize))
        }
    }

    /// A worker asks for one gift. It must receive that before it asks again.
    #[inline(always)]
    pub fn ask(self, worker: u32) {
        self.letterbox(worker).store(0, Relaxed);
        self.bits(worker / 64).fetch_or(1 << (worker % 64), Release);
    }

    /// Which of the `nth` 64 workers seem to be asking.
    #[inline(always)]
    pub fn asking(self, nth: u32) -> u64 {
        self.bits(nth).load(Relaxed)
    }

    /// Whether the caller has taken on `worker`'s request, and so must [`give`](Self::give).
    #[inline(always)]
    pub fn accept(self, worker: u32) -> bool {
        let bit = 1 << (worker % 64);
        let is_accepted = self.bits(worker / 64).fetch_and(!bit, Relaxed) & bit != 0;
        if is_accepted {
            sys::fence::<false>(false);
        }
        is_accepted
    }

    /// `place` is not 0, and says where the gift lies.
    #[inline(always)]
    pub fn give(self, worker: u32, place: u32) {
        self.letterbox(worker).store(place, Release);
    }

    #[inline(always)]
    pub fn has_gift(self, worker: u32) -> bool {
        self.letterbox(worker).load(Relaxed) != 0
    }

    /// The place of the gift that `worker` has asked for, if it has come.
    #[inline(always)]
    pub fn receive(self, worker: u32) -> Option<u32> {
        self.has_gift(worker).then(|| self.letterbox(worker).load(Acquire))
    }
}

/// 1 more than the tasks that a giver has laid out, which may be none, and 0 once they have been taken.
#[derive(Clone, Copy)]
pub struct Tray(pub Atomic<u32>);

impl Tray {
    /// If so, the giver may fill it after its next [`Requests::accept`].
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.0.load(Relaxed) == 0
    }

    /// For the receiver of a gift.
    #[inline(always)]
    pub fn len(self) -> u32 {
        self.0.load(Relaxed) - 1
    }

    #[inline(always)]
    pub fn fill(self, len: u32) {
        self.0.store(len + 1, Relaxed);
    }

    /// The receiver has read the tasks.
    #[inline(always)]
    pub fn empty(self) {
        self.0.store(0, Release);
    }
}

/// The head of a list of answers, which any thread may add to and one takes whole. 0 is the empty list.
#[derive(Clone, Copy)]
pub struct Inbox(pub Atomic<u32>);

impl Inbox {
    /// Adds the answer at `place`, which `set_next` links to the one before.
    #[inline(always)]
    pub fn send(self, place: u32, set_next: impl Fn(u32)) {
        let mut head = 0;
        loop {
            set_next(head);
            match self.0.compare_exchange(head, place, Release) {
                Ok(_) => return,
                Err(found) => head = found,
            }
        }
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.0.load(Relaxed) == 0
    }

    #[inline(always)]
    pub fn take(self) -> u32 {
        if self.is_empty() { 0 } else { self.0.swap(0, Acquire) }
    }
}

#[cfg(test)]
mod models {
    use super::*;
    use crate::sys::model::{self, Plain};

    fn word() -> Atomic<u32> {
        // SAFETY: the model's memory lasts as long as its threads.
        unsafe { Atomic::global(model::zeroed()) }
    }

    fn requests() -> Requests {
        // SAFETY: as above, and there is one worker to ask.
        unsafe { Requests::new(model::zeroed::<[u64; 33]>().cast()) }
    }

    #[test]
    fn a_request_gets_one_gift_whole() {
        model::check(|| {
            let (requests, tasks) = (requests(), [Plain::new(), Plain::new()]);
            let gave = model::grid(3, move |block| {
                if block == 0 {
                    requests.ask(0);
                    requests.receive(0).inspect(|&place| assert_eq!(tasks[place as usize - 1].get(), 7));
                    return None;
                }
                requests.accept(0).then(|| {
                    tasks[block as usize - 1].set(7);
                    requests.give(0, block);
                    block
                })
            });
            let givers: Vec<_> = gave.into_iter().flatten().collect();
            assert_eq!(Vec::from_iter(requests.receive(0)), givers);
            assert_eq!(requests.asking(0), u64::from(givers.is_empty()));
        });
    }

    #[test]
    fn a_tray_is_filled_again_only_after_it_was_read() {
        model::check(|| {
            let (requests, tray, task) = (requests(), Tray(word()), Plain::new());
            tray.fill(1);
            task.set(1);
            requests.ask(0);
            model::grid(2, move |block| {
                if block == 0 {
                    assert_eq!(task.get(), 1);
                    tray.empty();
                } else if tray.is_empty() && requests.accept(0) {
                    task.set(2);
                }
            });
        });
    }

    #[test]
    fn every_answer_arrives_once_and_whole() {
        model::check(|| {
            let (inbox, nexts) = (Inbox(word()), [Plain::new(), Plain::new()]);
            let take = move || {
                let next =
                    |&place: &u32| Some(nexts[place as usize - 1].get() as u32).filter(|&next| next != 0);
                Vec::from_iter(core::iter::successors(Some(inbox.take()).filter(|&head| head != 0), next))
            };
            let early = model::grid(3, move |block| {
                if block == 0 {
                    return take();
                }
                inbox.send(block, |next| nexts[block as usize - 1].set(next.into()));
                Vec::new()
            });
            let mut all = [early.concat(), take()].concat();
            all.sort_unstable();
            assert_eq!(all, [1, 2]);
        });
    }
}
