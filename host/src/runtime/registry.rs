//! The live buffers of a context, and the work that last touched each part of them.
//!
//! A view is a plain value that can outlive its buffer, so each launch checks its views here.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Weak;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use dynpar_device::abi::Serial;
use dynpar_device::{Access, ArgVisitor};

use super::{Allocation, Damage, Milestone};
use crate::Result;
use crate::backend::{Pattern, Queue};

/// Past this many claims on one buffer, those of a stream are merged. That only orders more work than need be.
const MAX_CLAIMS: usize = 128;

/// Memory that some work refers to.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Use {
    pub range: Range<u64>,
    pub writes: bool,
    /// False for a raw pointer, which is followed at the kernel's own risk.
    pub is_view: bool,
    serial: Serial,
}

impl Use {
    pub fn view(address: u64, bytes: u64, writes: bool) -> Self {
        Self { range: address..address.saturating_add(bytes), writes, is_view: true, serial: Serial::NONE }
    }

    /// Some elements of an array that starts at `address`.
    pub fn of_elements<T>(address: u64, part: Range<usize>, writes: bool) -> Self {
        let bytes = |count: usize| count as u64 * size_of::<T>() as u64;
        Self::view(address + bytes(part.start), bytes(part.len()), writes)
    }

    /// The same, of whichever buffer has that memory.
    pub fn unnumbered(&self) -> Self {
        Self { serial: Serial::NONE, ..self.clone() }
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        overlap(&self.range, &other.range)
    }
}

/// The memory that a launch's arguments refer to.
#[derive(Default)]
pub struct Uses(pub(crate) Vec<Use>);

impl ArgVisitor for Uses {
    fn view(&mut self, address: u64, bytes: u64, access: Access) {
        self.buffer_view(address, bytes, access, Serial::NONE);
    }

    fn buffer_view(&mut self, address: u64, bytes: u64, access: Access, serial: Serial) {
        if bytes > 0 {
            self.0.push(Use { serial, ..Use::view(address, bytes, access != Access::Read) });
        }
    }

    fn pointer(&mut self, address: u64) {
        self.0.push(Use { is_view: false, ..Use::view(address, 1, true) });
    }
}

impl Uses {
    /// Whether a view that can write overlaps one that counts on nothing changing.
    pub(crate) fn has_aliases(&self) -> bool {
        let views = |writes| self.0.iter().filter(move |view| view.is_view && view.writes == writes);
        views(true).any(|writer| views(false).any(|reader| writer.overlaps(reader)))
    }
}

fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

/// One count for all devices, since an address that one frees may go to another.
fn next_serial() -> Serial {
    static LAST: AtomicU32 = AtomicU32::new(0);
    let after = |last: u32| last.checked_add(1).unwrap_or(1);
    Serial(after(LAST.update(Relaxed, Relaxed, after)))
}

/// The bytes at the start of a worklist, which a failed launch may leave in any state.
pub(crate) struct ListHeader {
    bytes: u64,
    /// The first of them, which describe a run. The rest count the tasks that wait for one.
    run_bytes: u64,
    /// Reported if any launch that used the list fails.
    by_any: Damage,
    /// Reported if the last one does.
    by_last: Damage,
}

impl ListHeader {
    pub fn new(bytes: u64, run_bytes: u64) -> Self {
        Self { bytes, run_bytes, by_any: Damage::default(), by_last: Damage::default() }
    }

    /// Clears what failed launches left, ahead of a new one, and gives what that must report if it fails.
    ///
    /// A launch may have been queued behind the failed one and have succeeded. The tasks that it pushed must
    /// stay, so the list is emptied only if its last user failed.
    ///
    /// # Safety
    ///
    /// `address` must be that of the list, which must wait for the work in `queue`.
    unsafe fn repair(&mut self, queue: &dyn Queue, address: u64) -> Result<[Damage; 2]> {
        // SAFETY: the caller's promise, and both sizes lie within the header.
        let clear = |bytes| unsafe { queue.fill(address, bytes, Pattern::Byte(0)) };
        self.by_last.repair(|| clear(self.bytes))?;
        self.by_any.repair(|| clear(self.run_bytes))?;
        self.by_last = Damage::default();
        Ok([self.by_any.clone(), self.by_last.clone()])
    }
}

/// Some work's use of part of a buffer.
struct Claim {
    range: Range<u64>,
    writes: bool,
    work: Milestone,
}

/// One buffer.
pub(crate) struct Region {
    range: Range<u64>,
    /// Those that no later one stands for.
    claims: Vec<Claim>,
    /// `NONE` for registered memory.
    serial: Serial,
    header: Option<ListHeader>,
    /// None for registered memory.
    owner: Option<Weak<Allocation>>,
}

impl Region {
    pub fn new(address: u64, bytes: u64, header: Option<ListHeader>) -> Self {
        Self {
            range: address..address + bytes,
            claims: Vec::new(),
            serial: Serial::NONE,
            header,
            owner: None,
        }
    }

    /// All the work that may still be using it.
    pub fn users(&self) -> impl Iterator<Item = &Milestone> {
        self.claims.iter().map(|claim| &claim.work)
    }

    /// A kernel can go anywhere in the buffer from a raw pointer.
    fn reach(&self, access: &Use) -> Range<u64> {
        if access.is_view { access.range.clone() } else { self.range.clone() }
    }

    /// The work that `access` must come after.
    fn conflicts(&self, access: &Use) -> impl Iterator<Item = &Milestone> {
        let range = self.reach(access);
        let conflicts =
            move |claim: &&Claim| (access.writes || claim.writes) && overlap(&claim.range, &range);
        self.claims.iter().filter(conflicts).map(|claim| &claim.work)
    }

    /// `work` must be behind its conflicts.
    fn note(&mut self, work: &Milestone, access: &Use) {
        let (mut range, writes) = (self.reach(access), access.writes);
        let is_alike = |claim: &Claim| claim.writes == writes && claim.work.is_on(work.timeline());
        if self.claims.len() >= MAX_CLAIMS {
            for claim in self.claims.extract_if(.., |claim| is_alike(claim) && !claim.work.is_over()) {
                range = range.start.min(claim.range.start)..range.end.max(claim.range.end);
            }
        }
        // A range that has just been widened stands only for work in its own stream.
        let own = self.reach(access);
        self.claims.retain(|claim| {
            let is_covered = own.start <= claim.range.start && claim.range.end <= own.end;
            !(claim.work.is_over() || is_covered && (writes || is_alike(claim)))
        });
        self.claims.push(Claim { range, writes, work: work.clone() });
    }
}

#[derive(Clone, Copy)]
pub(crate) enum RegionKey {
    Owned { address: u64, serial: Serial },
    Foreign { number: u64 },
}

#[derive(Default)]
pub(crate) struct Registry {
    /// By address. These never overlap each other.
    owned: BTreeMap<u64, Region>,
    /// In the order of registration. Two tensors may share their memory, so these may overlap anything.
    foreign: BTreeMap<u64, Region>,
    registrations: u64,
}

impl Registry {
    pub fn insert(&mut self, region: Region, owner: Option<Weak<Allocation>>) -> RegionKey {
        let address = region.range.start;
        if owner.is_some() {
            let serial = next_serial();
            self.owned.insert(address, Region { serial, owner, ..region });
            return RegionKey::Owned { address, serial };
        }
        self.registrations += 1;
        self.foreign.insert(self.registrations, region);
        RegionKey::Foreign { number: self.registrations }
    }

    pub fn remove(&mut self, key: RegionKey) -> Option<Region> {
        match key {
            RegionKey::Owned { address, .. } => self.owned.remove(&address),
            RegionKey::Foreign { number } => self.foreign.remove(&number),
        }
    }

    /// Gives a buffer a serial that none of its views has.
    pub fn renumber(&mut self, key: RegionKey) {
        if let RegionKey::Owned { address, .. } = key {
            self.owned.entry(address).and_modify(|region| region.serial = next_serial());
        }
    }

    /// Whether one live buffer holds the whole view, and is the buffer that the view was made from.
    pub fn holds(&mut self, view: &Use) -> bool {
        self.touched(&view.range).any(|region| {
            let is_its_own = view.serial == Serial::NONE || view.serial == region.serial;
            is_its_own && region.range.start <= view.range.start && view.range.end <= region.range.end
        })
    }

    /// The buffer of dynpar's own that `access` touches, and the range of its header if it is a worklist.
    pub fn owner(&mut self, access: &Use) -> Option<(Weak<Allocation>, Option<Range<u64>>)> {
        self.touched(&access.range).find_map(|Region { owner, header, range, .. }| {
            Some((owner.clone()?, header.as_ref().map(|header| range.start..range.start + header.bytes)))
        })
    }

    /// The work that must be over before `access` starts.
    pub fn conflicts(&mut self, access: &Use) -> Vec<Milestone> {
        let regions = self.touched(&access.range);
        regions
            .flat_map(|region| region.conflicts(access))
            .filter(|milestone| !milestone.is_over())
            .cloned()
            .collect()
    }

    /// Orders `work` behind what it conflicts with, and notes it for the work to come. Adds the
    /// worklists that it uses to `at_risk`, having repaired those that need it.
    pub fn claim(&mut self, work: &Milestone, uses: &[Use], at_risk: &mut Vec<Damage>) -> Result<()> {
        let stream = work.timeline();
        for access in uses {
            for region in self.touched(&access.range) {
                region.conflicts(access).try_for_each(|earlier| stream.follow(earlier))?;
                region.note(work, access);
                if let Some(header) = &mut region.header {
                    // SAFETY: the header starts a live buffer, which now waits for this work.
                    at_risk.extend(unsafe { header.repair(&*stream.queue, region.range.start) }?);
                }
            }
        }
        Ok(())
    }

    /// Repairs the worklists among `uses` now, for work that will make no [`claim`](Self::claim).
    ///
    /// # Safety
    ///
    /// Nothing may be using them.
    pub unsafe fn repair_lists(&mut self, queue: &dyn Queue, uses: &[Use]) -> Result<()> {
        for access in uses {
            for Region { header, range, .. } in self.touched(&access.range) {
                if let Some(header) = header {
                    // SAFETY: the header starts a live buffer, and the work is over before this returns.
                    unsafe { header.repair(queue, range.start) }.and_then(|_| queue.synchronize())?;
                }
            }
        }
        Ok(())
    }

    fn touched<'a>(&'a mut self, range: &'a Range<u64>) -> impl Iterator<Item = &'a mut Region> {
        let owned = self.owned.range_mut(..range.end).next_back().map(|(_, region)| region);
        owned.into_iter().chain(self.foreign.values_mut()).filter(|region| overlap(&region.range, range))
    }
}
