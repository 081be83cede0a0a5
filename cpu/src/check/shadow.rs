//! The accesses to each element that a later one could still race with.

use std::panic::Location;
use std::rc::Rc;

use foldhash::HashMap;

use super::clock::{Clock, Seen, Time};
use super::node::Node;
use super::report::AccessKind;

/// The memory that one page of cells stands for. A scattered access makes a whole page.
const PAGE_BYTES: usize = 256;

#[derive(Clone)]
pub(super) struct Record {
    pub node: Rc<Node>,
    pub time: Time,
    pub site: &'static Location<'static>,
}

/// An access that is being made.
pub(super) struct Visit<'a> {
    pub kind: AccessKind,
    pub record: Record,
    pub clock: &'a Clock,
}

/// An earlier access that is in no order with it.
pub(super) type Conflict = (AccessKind, Record);

#[derive(Default)]
pub(super) struct Shadow(HashMap<usize, Page>);

struct Page {
    /// Each cell stands for 2 to this power bytes: an element, or the most that divides all that were seen here.
    shift: u32,
    cells: Box<[Cell]>,
}

#[derive(Clone, Default)]
struct Cell {
    write: Option<Record>,
    since: Since,
}

/// The other accesses since the last plain write.
#[derive(Clone, Default)]
enum Since {
    #[default]
    None,
    One(AccessKind, Record),
    /// One for each of [`AccessKind::SHAREABLE`].
    Many(Box<[Peers; 3]>),
}

/// Accesses of one kind, which do not race with each other.
#[derive(Default)]
struct Peers {
    records: Vec<Record>,
    /// A clock that covers them all.
    covered_by: Seen,
}

impl Clone for Peers {
    fn clone(&self) -> Self {
        Self { records: self.records.clone(), covered_by: Seen::default() }
    }
}

impl Visit<'_> {
    fn follows(&self, earlier: &Record) -> bool {
        Rc::ptr_eq(&earlier.node, &self.record.node) || self.clock.covers(&earlier.node, earlier.time)
    }

    fn require(&self, kind: AccessKind, earlier: &Record) -> Result<(), Conflict> {
        if !self.kind.conflicts_with(kind) || self.follows(earlier) {
            Ok(())
        } else {
            Err((kind, earlier.clone()))
        }
    }
}

impl Shadow {
    pub fn visit(&mut self, mut address: usize, bytes: usize, visit: &Visit) -> Result<(), Conflict> {
        let (end, shift) = (address + bytes, (address | bytes | PAGE_BYTES).trailing_zeros());
        while address < end {
            let page =
                self.0.entry(address / PAGE_BYTES).or_insert_with(|| Page::of(shift, |_| Cell::default()));
            if shift < page.shift {
                *page = Page::of(shift, |nth| page.cells[nth >> (page.shift - shift)].clone());
            }
            page.cells[(address % PAGE_BYTES) >> page.shift].visit(visit)?;
            address += 1 << page.shift;
        }
        Ok(())
    }
}

impl Page {
    fn of(shift: u32, cell: impl Fn(usize) -> Cell) -> Self {
        Self { shift, cells: (0..PAGE_BYTES >> shift).map(cell).collect() }
    }
}

impl Cell {
    fn visit(&mut self, visit: &Visit) -> Result<(), Conflict> {
        self.write.iter().try_for_each(|write| visit.require(AccessKind::Write, write))?;
        match &mut self.since {
            Since::None => {}
            Since::One(kind, record) => visit.require(*kind, record)?,
            Since::Many(lists) => {
                for (kind, peers) in AccessKind::SHAREABLE.into_iter().zip(&mut **lists) {
                    if visit.kind.conflicts_with(kind) && !peers.records.is_empty() {
                        peers.require(kind, visit)?;
                    }
                }
            }
        }
        match &mut self.since {
            _ if visit.kind == AccessKind::Write => {
                *self = Self { write: Some(visit.record.clone()), since: Since::None };
            }
            Since::Many(lists) => lists[visit.kind as usize].add(visit),
            Since::One(kind, record) if *kind != visit.kind || !visit.follows(record) => {
                let mut lists = Box::<[Peers; 3]>::default();
                lists[*kind as usize].records.push(record.clone());
                lists[visit.kind as usize].add(visit);
                self.since = Since::Many(lists);
            }
            _ => self.since = Since::One(visit.kind, visit.record.clone()),
        }
        Ok(())
    }
}

impl Peers {
    fn require(&mut self, kind: AccessKind, visit: &Visit) -> Result<(), Conflict> {
        if visit.clock.is(&self.covered_by) {
            return Ok(());
        }
        let mut is_covered = true;
        for record in self.records.iter().filter(|record| !visit.clock.covers(&record.node, record.time)) {
            visit.require(kind, record)?;
            is_covered = false;
        }
        if is_covered && visit.kind != AccessKind::Write {
            self.covered_by = visit.clock.seen();
            self.thin_out();
        }
        Ok(())
    }

    fn add(&mut self, visit: &Visit) {
        self.covered_by = Seen::default();
        self.records.pop_if(|last| Rc::ptr_eq(&last.node, &visit.record.node));
        if self.records.len() == self.records.capacity() {
            // Whatever would race with an access that this one follows would race with this one too.
            self.records.retain(|record| !visit.follows(record));
            self.thin_out();
            self.records.reserve(self.records.len());
        }
        self.records.push(visit.record.clone());
    }

    /// Of accesses whose nodes no clock can tell apart, keeps the last. So a million finished readers take one record.
    fn thin_out(&mut self) {
        let mut keys = Vec::from_iter(
            self.records.drain(..).map(|record| ((record.node.nearest_held(), !record.time), record)),
        );
        keys.sort_unstable_by_key(|(key, _)| *key);
        keys.dedup_by_key(|((node, _), _)| *node);
        self.records.extend(keys.into_iter().map(|(_, record)| record));
    }
}
