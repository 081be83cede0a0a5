//! The live buffers of a context, and the work that last touched each.
//!
//! A view is a plain value that can outlive its buffer, so each launch checks its views here.

use std::collections::BTreeMap;
use std::ops::Range;

use dynpar_device::{Access, ArgVisitor};

use super::{Damage, Mark};
use crate::Result;
use crate::backend::Pattern;

/// Memory that some work refers to.
#[derive(Clone, Debug)]
pub(crate) struct Use {
    pub range: Range<u64>,
    pub writes: bool,
    /// False for a raw pointer, which is followed at the kernel's own risk.
    pub is_view: bool,
}

impl Use {
    pub fn view(address: u64, bytes: u64, writes: bool) -> Self {
        Self { range: address..address.saturating_add(bytes), writes, is_view: true }
    }
}

/// The memory that a launch's arguments refer to.
#[derive(Default)]
pub struct Uses(pub(crate) Vec<Use>);

impl ArgVisitor for Uses {
    fn view(&mut self, address: u64, bytes: u64, access: Access) {
        if bytes > 0 {
            self.0.push(Use::view(address, bytes, access != Access::Read));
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
        views(true).any(|writer| views(false).any(|reader| overlap(&writer.range, &reader.range)))
    }
}

fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

/// One buffer.
pub(crate) struct Region {
    range: Range<u64>,
    writer: Option<Mark>,
    /// Since the writer: the last on each stream.
    readers: Vec<Mark>,
    /// For a worklist: the bytes at its start that are zeroed after a failed launch.
    header: Option<(u64, Damage)>,
}

impl Region {
    pub fn new(address: u64, bytes: u64, header_bytes: Option<u64>) -> Self {
        let header = header_bytes.map(|bytes| (bytes, Damage::default()));
        Self { range: address..address + bytes, writer: None, readers: Vec::new(), header }
    }

    /// The work that a new reader, or a new writer, must come after.
    pub fn conflicts(&self, writes: bool) -> impl Iterator<Item = &Mark> {
        self.writer.iter().chain(self.readers.iter().filter(move |_| writes))
    }
}

#[derive(Clone, Copy)]
pub(crate) enum RegionKey {
    Owned { address: u64 },
    Foreign { serial: u64 },
}

#[derive(Default)]
pub(crate) struct Registry {
    /// By address. These never overlap each other.
    owned: BTreeMap<u64, Region>,
    /// By serial number. Two tensors may share their memory, so these may overlap anything.
    foreign: BTreeMap<u64, Region>,
    serials: u64,
}

impl Registry {
    pub fn insert(&mut self, region: Region, is_owned: bool) -> RegionKey {
        let address = region.range.start;
        if is_owned {
            self.owned.insert(address, region);
            return RegionKey::Owned { address };
        }
        self.serials += 1;
        self.foreign.insert(self.serials, region);
        RegionKey::Foreign { serial: self.serials }
    }

    pub fn remove(&mut self, key: RegionKey) -> Option<Region> {
        match key {
            RegionKey::Owned { address } => self.owned.remove(&address),
            RegionKey::Foreign { serial } => self.foreign.remove(&serial),
        }
    }

    /// Whether one live buffer holds the whole range.
    pub fn holds(&mut self, address: u64, bytes: u64) -> bool {
        let range = address..address.saturating_add(bytes);
        self.touched(&range).any(|region| region.range.start <= range.start && range.end <= region.range.end)
    }

    /// The work that must be over before `access` starts.
    pub fn conflicts(&mut self, access: &Use) -> Vec<Mark> {
        let regions = self.touched(&access.range);
        regions
            .flat_map(|region| region.conflicts(access.writes))
            .filter(|mark| !mark.is_over())
            .cloned()
            .collect()
    }

    /// Orders `work` behind what it conflicts with, and notes it for the work to come. Adds the
    /// worklists that it uses to `at_risk`, having repaired those that need it.
    pub fn claim(&mut self, work: &Mark, uses: &[Use], at_risk: &mut Vec<Damage>) -> Result<()> {
        let stream = work.timeline();
        for access in uses {
            for region in self.touched(&access.range) {
                region.conflicts(access.writes).try_for_each(|earlier| stream.follow(earlier))?;
                if access.writes {
                    region.readers.clear();
                    region.writer = Some(work.clone());
                } else {
                    region.readers.retain(|reader| !reader.is_on(stream) && !reader.is_over());
                    region.readers.push(work.clone());
                }
                if let Some((bytes, damage)) = &region.header {
                    // SAFETY: the header is part of a live buffer, which now waits for this work.
                    damage.repair(|| unsafe {
                        stream.queue.fill(region.range.start, *bytes, Pattern::Byte(0))
                    })?;
                    at_risk.push(damage.clone());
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
