//! Checks each use of an element.

use std::panic::Location;
use std::sync::atomic::Ordering::{self, Relaxed};

use foldhash::HashMap;

use super::ordering::{Operation, Reach, Released};
use super::report::{self, AccessKind, Element, Race};
use super::shadow::{Record, Shadow, Visit};
use super::strand::State;
use super::{Checker, fault, is_checked, judge, with_strand};
use crate::{Cause, Fault};

/// How many accesses a kernel may make after a read of unwritten memory, whose junk may keep it running for ever.
const MAX_DOUBTED: u32 = 1 << 20;

/// What is known of a block's shared memory.
#[derive(Default)]
pub(super) struct Shared {
    shadow: Shadow,
    /// Also holds what the block has released in global memory, for its own fences.
    pub released: Released,
    /// A bit for each byte that has been written, by its address over 64.
    written: HashMap<usize, u64>,
    /// Whether the block has a pointer to it, through which it may have written anything.
    is_exposed: bool,
}

/// An element that is being used.
#[derive(Clone, Copy)]
pub struct Target {
    address: usize,
    bytes: usize,
    element: Element,
}

impl Target {
    /// The element at `index` of a view of `len`, which begins at `first`.
    #[inline]
    pub fn new<T>(first: *const T, index: u32, len: u32, is_shared: bool) -> Self {
        let element = Element { index, len, type_name: std::any::type_name::<T>(), is_shared };
        Self { address: first.wrapping_add(index as usize).addr(), bytes: size_of::<T>(), element }
    }
}

impl Shared {
    /// Whether all of `target` had been written.
    fn mark(&mut self, target: &Target, writes: bool) -> bool {
        let (mut address, end, mut was_written) = (target.address, target.address + target.bytes, true);
        while address < end {
            let bytes = (end - address).min(64 - address % 64);
            let (word, bits) =
                (self.written.entry(address / 64).or_default(), u64::MAX >> (64 - bytes) << (address % 64));
            was_written &= *word & bits == bits;
            *word |= if writes { bits } else { 0 };
            address += bytes;
        }
        was_written || self.is_exposed
    }
}

impl Checker {
    fn visit(
        &mut self,
        strand: &State,
        target: &Target,
        (kind, reads): (AccessKind, bool),
        site: &'static Location<'static>,
    ) -> Result<(), Fault> {
        let mut shared = match (target.element.is_shared, &strand.block) {
            (false, _) => None,
            (true, Some(block)) => Some(block.shared.borrow_mut()),
            (true, None) => {
                return Err(fault(strand.place(site), |place| Cause::InBody {
                    what: "shared memory",
                    place,
                }));
            }
        };
        let writes = matches!(kind, AccessKind::Write | AccessKind::AtomicWrite);
        let was_written = shared.as_mut().is_none_or(|shared| shared.mark(target, writes));
        if strand.allows_races {
            return Ok(());
        }
        let element = target.element;
        if reads && !was_written && self.suspicion.is_none() {
            self.suspicion =
                Some(fault(strand.place(site), |place| Cause::UnwrittenShared { element, place }));
        }
        if let Some(suspicion) = &self.suspicion {
            self.doubted = self.doubted.saturating_add(1);
            if self.doubted > MAX_DOUBTED {
                return Err(suspicion.clone());
            }
        }
        let record = Record { node: strand.node().node(), time: self.now, site };
        let shadow = shared.as_mut().map_or(&mut self.shadow, |shared| &mut shared.shadow);
        let visit = Visit { kind, record, clock: &strand.clock };
        shadow.visit(target.address, target.bytes, &visit).map_err(|(earlier_kind, earlier)| {
            let (first, advice) =
                (report::place(&earlier.node, earlier.site), report::advice(&earlier.node, strand.node()));
            fault(strand.place(site), |second| {
                Cause::Race(Box::new(Race {
                    element,
                    kinds: [earlier_kind, kind],
                    places: [first, *second],
                    advice,
                }))
            })
        })
    }
}

/// Call it after each `get`.
#[inline]
#[track_caller]
pub fn read(target: impl FnOnce() -> Target) {
    if is_checked() {
        plain(&target(), Operation::Load, Location::caller());
    }
}

/// Call it before each `set`.
#[inline]
#[track_caller]
pub fn write(target: impl FnOnce() -> Target) {
    if is_checked() {
        plain(&target(), Operation::Store, Location::caller());
    }
}

#[cold]
fn plain(target: &Target, operation: Operation, site: &'static Location<'static>) {
    let how =
        if operation == Operation::Load { (AccessKind::Read, true) } else { (AccessKind::Write, false) };
    judge(|checker, strand| match strand.allows_races {
        // It is a relaxed atomic, and so takes part in what fences order.
        true => checker.atomic(strand, target, operation, Relaxed, site),
        false => {
            let site = strand.blamed.take().unwrap_or(site);
            checker.visit(strand, target, how, site)
        }
    });
}

/// Call it after each atomic operation, before any other thread can run.
#[cold]
#[track_caller]
pub fn atomic(target: Target, operation: Operation, order: Ordering) {
    let site = Location::caller();
    judge(|checker, strand| checker.atomic(strand, &target, operation, order, site));
}

impl Checker {
    fn atomic(
        &mut self,
        strand: &mut State,
        target: &Target,
        operation: Operation,
        order: Ordering,
        site: &'static Location<'static>,
    ) -> Result<(), Fault> {
        let reach = if target.element.is_shared { Reach::Block } else { Reach::Device };
        let (reads, writes) = (operation != Operation::Store, operation != Operation::Load);
        if reads {
            self.acquire(strand, target.address, reach, order);
        }
        self.visit(
            strand,
            target,
            (if writes { AccessKind::AtomicWrite } else { AccessKind::AtomicRead }, reads),
            site,
        )?;
        if writes {
            self.release(strand, target.address, reach, operation, order);
        }
        Ok(())
    }
}

/// Says that the running strand's next `get` or `set` is made for the user's call at `site`.
#[inline]
pub fn blame(site: &'static Location<'static>) {
    with_strand(|_, strand| strand.blamed = Some(site));
}

/// Notes that the block has taken a pointer to its shared memory.
pub fn expose_shared() {
    with_strand(|_, strand| {
        strand.block.iter().for_each(|block| block.shared.borrow_mut().is_exposed = true)
    });
}

/// Until it is dropped, the running strand's accesses are not reported.
#[must_use]
pub struct Allowed(Option<bool>);

/// Marks races as meant.
#[inline]
pub fn allow_races() -> Allowed {
    Allowed(with_strand(|_, strand| std::mem::replace(&mut strand.allows_races, true)))
}

impl Drop for Allowed {
    #[inline]
    fn drop(&mut self) {
        with_strand(|_, strand| strand.allows_races = self.0 == Some(true));
    }
}
