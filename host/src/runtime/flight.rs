//! One host launch, from when it is in a stream until its result has been heard.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, OnceLock};

use bytemuck::Zeroable;
use dynpar_device::abi::{Outcome, TraceEvent};

use super::leftovers::Leftovers;
use super::outcomes::Slot;
use super::unreported::Receipt;
use super::{Damage, DeviceState, Milestone, Needs, Program, Unreported, lock};
use crate::backend::{Memory, Queue};
use crate::{Error, Grid, Limits, Report, Result, Trace};

/// The context holds it until the launch is over, and so keeps all that the launch uses.
pub(crate) struct Flight {
    pub milestone: Milestone,
    pub owner: Arc<Unreported>,
    pub(super) kernel: &'static str,
    pub(super) grid: Grid,
    pub(super) limits: Limits,
    pub(super) needs: Needs,
    /// The size of its arena; 0 if it has none.
    pub(super) arena_bytes: u64,
    /// None once nothing more is to be read from the device.
    pub(super) equipment: Mutex<Option<Equipment>>,
    pub(super) at_risk: Vec<Damage>,
    /// If it was read before anybody waited.
    pub(super) report: Mutex<Option<Box<Result<Report>>>>,
    pub(super) failure: OnceLock<Box<Error>>,
    pub(super) receipt: OnceLock<Receipt>,
    /// Whether the caller is sure to hear of a failure without `Unreported`.
    pub(super) is_awaited: AtomicBool,
}

/// What a launch has on the device.
pub(super) struct Equipment {
    pub program: Arc<Program>,
    pub outcome: Option<Slot>,
    pub trace: Option<Memory>,
}

impl Flight {
    /// Notes a failure, once the launch is over. Call it under the context's lock.
    pub(super) fn retire(self: Arc<Self>, leftovers: &mut Leftovers) {
        let mut equipment = lock(&self.equipment);
        if let Some(Equipment { program, outcome: Some(slot), .. }) = &*equipment
            && slot.is_alarmed()
        {
            let check = |outcome: Box<Outcome>| {
                program.check(&*slot.pool.service, &outcome, self.kernel, &self.limits)
            };
            if let Err(error) = slot.read().and_then(check) {
                self.failure.get_or_init(|| error.into());
            }
        }
        let is_awaited = self.is_awaited.load(SeqCst);
        if let Some(error) = self.failure.get() {
            self.at_risk.iter().for_each(Damage::report);
            if !is_awaited {
                self.receipt.get_or_init(|| self.owner.add(Error::clone(error)));
            }
        } else if is_awaited {
            return;
        } else if self.is_report_wanted() {
            drop(equipment);
            // A trace is too large to leave on the device.
            return if self.needs.trace_bytes().is_some() {
                self.settle(leftovers)
            } else {
                leftovers.keep(self)
            };
        }
        equipment.take().into_iter().for_each(|equipment| leftovers.take_back(equipment));
    }

    /// Whether it has a report that somebody can still ask for.
    fn is_report_wanted(self: &Arc<Self>) -> bool {
        self.arena_bytes > 0 && Arc::strong_count(self) > 1
    }

    /// Gives up the equipment of a launch that went well, having read its report if that is wanted.
    pub(super) fn settle(self: Arc<Self>, leftovers: &mut Leftovers) {
        let mut equipment = lock(&self.equipment);
        if let Some(mut equipment) = equipment.take() {
            if self.is_report_wanted() {
                *lock(&self.report) = Some(self.read_report(&mut equipment).into());
            }
            leftovers.take_back(equipment);
        }
    }

    pub fn wait(&self, context: &DeviceState) -> Result<Report> {
        self.is_awaited.store(true, SeqCst);
        self.milestone.wait()?;
        context.state().reap();
        if let Some(error) = self.failure.get() {
            self.receipt.get().into_iter().for_each(|&receipt| self.owner.withdraw(receipt));
            return Err(Error::clone(error));
        }
        let equipment = lock(&self.equipment).take();
        match equipment {
            Some(mut equipment) => self.read_report(&mut equipment),
            None => lock(&self.report).take().map_or_else(|| Ok(Report::default()), |report| *report),
        }
    }

    fn read_report(&self, Equipment { program, outcome, trace }: &mut Equipment) -> Result<Report> {
        let Some(slot) = outcome.take().filter(|_| self.arena_bytes > 0) else {
            return Ok(Report::default());
        };
        if self.needs == Needs::Loops && !slot.is_alarmed() {
            return Ok(Report::unread(slot.read_later(), self.arena_bytes));
        }
        let (outcome, service) = (slot.read()?, &*slot.pool.service);
        let names = |address| program.name_at(service, self.kernel, address);
        let trace = trace.as_ref().map(|memory| read_trace(service, memory, &outcome, self.grid, names));
        Ok(Report::new(&outcome, self.arena_bytes, trace.transpose()?, names))
    }
}

fn read_trace(
    service: &dyn Queue,
    memory: &Memory,
    outcome: &Outcome,
    root: Grid,
    names: impl Fn(u64) -> String,
) -> Result<Trace> {
    let kept = outcome.trace_len.min(memory.bytes / size_of::<TraceEvent>() as u64);
    let mut events = vec![TraceEvent::zeroed(); kept as usize];
    if kept > 0 {
        // SAFETY: the memory holds at least that many.
        unsafe { service.read(memory.address, bytemuck::cast_slice_mut(&mut events)) }?;
    }
    // Only the host knows the shape of its own grid.
    for event in events.iter_mut().filter(|event| event.kernel == 0) {
        (event.grid, event.block) = (root.blocks.into(), root.threads.into());
    }
    Ok(Trace::new(&events, outcome.trace_len - kept, names))
}
