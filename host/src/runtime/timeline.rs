//! Numbering the work in a stream, so that waiting and ordering need no event for each launch.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex};

use super::{GraphKey, lock};
use crate::Result;
use crate::backend::Queue;

/// How many other streams a stream remembers following. Forgetting one costs a needless wait.
const REMEMBERED: usize = 16;

/// A stream, with a count of the work added to it and of the work known to be over.
pub(crate) struct Timeline {
    pub queue: Box<dyn Queue>,
    id: u64,
    /// Whether its work goes into a graph of our own. Such work has no milestones.
    is_recording: bool,
    /// Each `Stream` or `Device` that can add work here has a clone.
    pub users: Arc<()>,
    submitted: AtomicU64,
    finished: AtomicU64,
    /// For other timelines by id: how much of their work all later work here is behind.
    followed: Mutex<Vec<(u64, u64)>>,
}

/// The end of one piece of work.
#[derive(Clone)]
pub(crate) struct Milestone {
    timeline: Arc<Timeline>,
    number: u64,
}

impl Timeline {
    pub fn new(queue: Box<dyn Queue>) -> Arc<Self> {
        Self::of_kind(queue, false)
    }

    pub fn recording(queue: Box<dyn Queue>) -> Arc<Self> {
        Self::of_kind(queue, true)
    }

    fn of_kind(queue: Box<dyn Queue>, is_recording: bool) -> Arc<Self> {
        static IDS: AtomicU64 = AtomicU64::new(0);
        let id = IDS.fetch_add(1, Relaxed);
        let (users, submitted, finished, followed) = Default::default();
        Arc::new(Self { queue, id, is_recording, users, submitted, finished, followed })
    }

    pub fn id(&self) -> u64 {
        self.id
    }

    /// The graph that work added now would go into, if any.
    pub fn graph(&self) -> Result<Option<GraphKey>> {
        match self.is_recording {
            true => Ok(Some(GraphKey::Own(self.id))),
            false => Ok(self.queue.capture()?.map(GraphKey::Captured)),
        }
    }

    /// Adds one piece of work. Call it under the context's lock, so that nobody else meets the milestone
    /// before the work is in the queue. The milestone counts even if `add` fails half way.
    pub fn submit<R>(self: &Arc<Self>, add: impl FnOnce(&Milestone) -> Result<R>) -> Result<R> {
        let milestone = Milestone { timeline: self.clone(), number: self.submitted.load(Relaxed) + 1 };
        let result = add(&milestone);
        let sealed = self.queue.seal();
        self.submitted.store(milestone.number, Release);
        if let Ok(true) = sealed {
            self.finished.fetch_max(milestone.number, AcqRel);
        }
        result.and_then(|value| sealed.map(|_| value))
    }

    /// The end of all work so far.
    pub fn latest(self: &Arc<Self>) -> Milestone {
        Milestone { timeline: self.clone(), number: self.submitted.load(Acquire) }
    }

    /// Whether it may have work, or be given some.
    pub fn is_in_use(&self) -> bool {
        Arc::strong_count(&self.users) > 1 || self.finished.load(Acquire) < self.submitted.load(Acquire)
    }

    /// Runs `wait`, which tells whether the queue has run dry, and remembers the answer.
    pub fn observe(&self, wait: impl FnOnce(&dyn Queue) -> Result<bool>) -> Result<bool> {
        let before = self.submitted.load(Acquire);
        let is_dry = wait(&*self.queue)?;
        if is_dry {
            self.finished.fetch_max(before, AcqRel);
        }
        Ok(is_dry)
    }

    /// Whether work added here now is sure to start after `milestone`.
    pub fn is_behind(&self, milestone: &Milestone) -> bool {
        let covers = |&(id, number): &(u64, u64)| id == milestone.timeline.id && number >= milestone.number;
        milestone.is_on(self) || milestone.is_over() || lock(&self.followed).iter().any(covers)
    }

    /// Makes later work here start after `milestone`. The host does not wait.
    pub fn follow(&self, milestone: &Milestone) -> Result<()> {
        if self.is_behind(milestone) {
            return Ok(());
        }
        let earlier = &milestone.timeline;
        let number = earlier.submitted.load(Acquire);
        self.queue.follow(&*earlier.queue)?;
        let mut followed = lock(&self.followed);
        followed.retain(|&(id, _)| id != earlier.id);
        followed.insert(0, (earlier.id, number));
        followed.truncate(REMEMBERED);
        Ok(())
    }
}

impl Milestone {
    pub fn timeline(&self) -> &Timeline {
        &self.timeline
    }

    /// The end of all work so far in the same stream.
    pub fn timeline_end(&self) -> Self {
        self.timeline.latest()
    }

    pub fn is_on(&self, timeline: &Timeline) -> bool {
        self.timeline.id == timeline.id
    }

    /// Whether the host already knows that the work is over.
    pub fn is_over(&self) -> bool {
        self.timeline.finished.load(Acquire) >= self.number
    }

    /// Asks the device. The answer may be no while later work in the same stream is running.
    pub fn poll(&self) -> Result<bool> {
        Ok(self.is_over() || self.timeline.observe(|queue| queue.is_done())?)
    }

    /// Blocks until the work is over, and with it whatever else is in the stream now.
    pub fn wait(&self) -> Result<()> {
        if !self.is_over() {
            self.timeline.observe(|queue| queue.synchronize().map(|()| true))?;
        }
        Ok(())
    }
}

impl super::ledger::Holder for Milestone {
    fn is_over(&self) -> bool {
        self.is_over()
    }

    fn is_behind(&self, earlier: &Self) -> bool {
        self.timeline.is_behind(earlier)
    }

    fn follow(&self, earlier: &Self) -> Result<()> {
        self.timeline.follow(earlier)
    }
}
