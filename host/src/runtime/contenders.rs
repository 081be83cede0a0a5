//! The streams that are likely to want a budget at the same time.
//!
//! A budget is fixed when its launch is made, so the first of many launches must already leave room for the
//! rest. The best sign of those is that the program has streams for them.

use std::sync::{Arc, Weak};

use super::Timeline;

/// A stream stops counting once this many launches with a budget have gone to others.
const PATIENCE: u64 = 256;

/// No more are counted, since a smaller share would slow each launch more than taking turns does.
const MAX_CONTENDERS: usize = 32;

#[derive(Default)]
pub(crate) struct Contenders {
    /// Each with the time at which it was made or last launched, oldest first.
    streams: Vec<(Weak<Timeline>, u64)>,
    launches: u64,
}

impl Contenders {
    pub fn expect(&mut self, stream: &Arc<Timeline>) {
        self.streams.retain(|(other, time)| {
            other.as_ptr() != Arc::as_ptr(stream)
                && time + PATIENCE > self.launches
                && other.upgrade().is_some_and(|other| other.is_in_use())
        });
        if self.streams.len() == MAX_CONTENDERS {
            self.streams.remove(0);
        }
        self.streams.push((Arc::downgrade(stream), self.launches));
    }

    /// Notes a launch into `stream`, and tells how many streams there are with that one.
    pub fn count_with(&mut self, stream: &Arc<Timeline>) -> u32 {
        self.launches += 1;
        self.expect(stream);
        self.len()
    }

    pub fn len(&self) -> u32 {
        self.streams.len() as u32
    }
}
