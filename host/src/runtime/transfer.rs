//! The path of a copy or a fill from the caller to its stream.

use std::ops::Range;
use std::sync::Arc;

use super::{DeviceState, Milestone, Timeline, Use};
use crate::Result;
use crate::backend::{Pattern, Queue};

/// One step of a copy or a fill.
#[derive(Clone, Copy)]
pub(crate) enum Transfer<'a> {
    /// If the bytes may be page-locked, they must last until the work is done.
    Write {
        target: u64,
        bytes: &'a [u8],
    },
    Copy {
        target: u64,
        source: u64,
        bytes: u64,
    },
    Fill {
        target: u64,
        bytes: u64,
        pattern: Pattern,
    },
}

impl<'a> Transfer<'a> {
    /// The steps that fill `range` with copies of `element`.
    pub fn filling(range: Range<u64>, element: &'a [u8]) -> Vec<Self> {
        let (target, bytes) = (range.start, range.end - range.start);
        if let Some(pattern) = pattern(element, target) {
            return vec![Self::Fill { target, bytes, pattern }];
        }
        let (mut steps, mut filled) = (vec![Self::Write { target, bytes: element }], element.len() as u64);
        while filled < bytes {
            steps.push(Self::Copy {
                target: target + filled,
                source: target,
                bytes: filled.min(bytes - filled),
            });
            filled *= 2;
        }
        steps
    }

    /// # Safety
    ///
    /// As for the queue's method of the same name.
    pub(super) unsafe fn add_to(self, queue: &dyn Queue) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Write { target, bytes } => queue.write(target, bytes),
                Self::Copy { target, source, bytes } => queue.copy(target, source, bytes),
                Self::Fill { target, bytes, pattern } => queue.fill(target, bytes, pattern),
            }
        }
    }
}

/// The memset that fills memory at `address` with copies of `element`, if there is one.
fn pattern(element: &[u8], address: u64) -> Option<Pattern> {
    if element.iter().all(|&byte| byte == element[0]) {
        return element.first().copied().map(Pattern::Byte);
    }
    let (words, rest) = element.as_chunks::<4>();
    let repeats = rest.is_empty() && address.is_multiple_of(4) && words.iter().all(|word| *word == words[0]);
    repeats.then(|| Pattern::Word(u32::from_ne_bytes(words[0])))
}

impl DeviceState {
    /// Adds `steps` to the stream, behind the work that `uses` conflict with. `name` is for errors.
    ///
    /// # Safety
    ///
    /// The steps must touch no device memory but `uses`, and write only where those do.
    pub unsafe fn transfer(
        &self,
        stream: &Arc<Timeline>,
        name: &str,
        uses: &[Use],
        steps: &[Transfer],
    ) -> Result<Milestone> {
        let mut state = self.check_views(self.state(), name, uses)?;
        stream.submit(|milestone| {
            state.registry.claim(milestone, uses, &mut Vec::new())?;
            // SAFETY: the ranges are those of live buffers, which now wait for this work.
            steps.iter().try_for_each(|step| unsafe { step.add_to(&*stream.queue) })?;
            Ok(milestone.clone())
        })
    }
}
