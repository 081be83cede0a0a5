//! The pool of scheduler memory. Launches that are ordered share one arena.

use std::cmp::Reverse;
use std::sync::{Arc, Weak};

use dynpar_device::abi::{Arena, Capacity};

use super::{Damage, Milestone, Program};
use crate::Result;
use crate::backend::{Driver, Memory, Pattern, Queue};

/// The pool may always have this many.
const FEW: usize = 4;

/// It may have more while they take at most one part in this many of the device's memory. Past that, a launch
/// waits its turn on the device.
const MEMORY_PARTS: u64 = 8;

/// What stands for the memory of the CPU back end.
const CPU_BYTES: u64 = 64 << 30;

struct Pooled {
    memory: Memory,
    /// What it is laid out for; none until it is ready.
    capacity: Option<Capacity>,
    last_user: Milestone,
    /// The modules whose launches would fit in nothing much smaller. It goes with the last of them.
    needed_by: Vec<Weak<Program>>,
    damage: Damage,
}

pub(super) struct Arenas {
    /// The one that was taken longest ago is first.
    pool: Vec<Pooled>,
    most_bytes: u64,
}

/// Makes the memory at `address` a clean arena of this capacity.
///
/// # Safety
///
/// The memory must be large enough, and be `queue`'s alone until the work is done.
pub(super) unsafe fn lay_out(queue: &dyn Queue, address: u64, capacity: Capacity) -> Result<()> {
    // SAFETY: the caller's promise, and an arena starts with its fixed part.
    unsafe {
        queue.fill(address, size_of::<Arena>() as u64, Pattern::Byte(0))?;
        queue.write(address, bytemuck::bytes_of(&capacity))
    }
}

impl Arenas {
    pub fn new(memory_bytes: Option<u64>) -> Self {
        Self { pool: Vec::new(), most_bytes: memory_bytes.unwrap_or(CPU_BYTES) / MEMORY_PARTS }
    }

    /// The address of an arena that is clean, and is `launch`'s alone, by the time it starts.
    /// Unless it `queues`, a launch queue of any size will do.
    pub fn take(
        &mut self,
        driver: &dyn Driver,
        launch: &Milestone,
        program: &Arc<Program>,
        capacity: Capacity,
        queues: bool,
    ) -> Result<(u64, Damage)> {
        let stream = launch.timeline();
        let index = self.choose(driver, launch, capacity)?;
        self.pool[index..].rotate_left(1);
        let arena = self.pool.last_mut().expect("one was chosen");
        stream.follow(&arena.last_user)?;
        arena.last_user = launch.clone();
        let is_known = arena.needed_by.iter().any(|known| known.as_ptr() == Arc::as_ptr(program));
        if !is_known && capacity.bytes() >= arena.memory.bytes / 2 {
            arena.needed_by.push(Arc::downgrade(program));
        }

        let address = arena.memory.address;
        let suits = |present: &Capacity| !queues && present.range_bytes == capacity.range_bytes;
        let capacity = arena.capacity.filter(suits).unwrap_or(capacity);
        if arena.capacity.replace(capacity) != Some(capacity) {
            arena.damage.report();
        }
        // SAFETY: the arena has room for that capacity, and is kept until its last user is over.
        arena.damage.repair(|| unsafe { lay_out(&*stream.queue, address, capacity) })?;
        Ok((address, arena.damage.clone()))
    }

    /// Takes out the idle ones whose modules are all gone.
    pub fn remove_orphans(&mut self) -> Vec<Memory> {
        self.pool.iter_mut().for_each(|arena| arena.needed_by.retain(|program| program.strong_count() > 0));
        self.remove(|arena| arena.needed_by.is_empty())
    }

    pub fn remove_idle(&mut self) -> Vec<Memory> {
        self.remove(|_| true)
    }

    fn remove(&mut self, unwanted: impl Fn(&Pooled) -> bool) -> Vec<Memory> {
        let removed = self.pool.extract_if(.., |arena| unwanted(arena) && arena.last_user.is_over());
        removed.map(|arena| arena.memory).collect()
    }

    fn choose(&mut self, driver: &dyn Driver, launch: &Milestone, capacity: Capacity) -> Result<usize> {
        let (stream, bytes) = (launch.timeline(), capacity.bytes());
        let free = self
            .pool
            .iter()
            .enumerate()
            .filter(|(_, arena)| arena.memory.bytes >= bytes && stream.is_behind(&arena.last_user));
        // A stream keeps to its own, which leaves the idle ones to others.
        let rank = |arena: &Pooled| {
            (arena.capacity == Some(capacity), arena.last_user.is_on(stream), Reverse(arena.memory.bytes))
        };
        if let Some((index, _)) = free.max_by_key(|(_, arena)| rank(arena)) {
            return Ok(index);
        }
        // Idle ones that are too small make room.
        self.remove(|arena| arena.memory.bytes < bytes);
        let busy = self.pool.iter().position(|arena| arena.memory.bytes >= bytes);
        let total = self.pool.iter().map(|arena| arena.memory.bytes).sum::<u64>() + bytes;
        if let Some(index) = busy.filter(|_| self.pool.len() >= FEW && total > self.most_bytes) {
            return Ok(index);
        }
        match driver.allocate(bytes) {
            Ok(memory) => {
                let (last_user, needed_by, damage) = (launch.clone(), Vec::new(), Damage::default());
                self.pool.push(Pooled { memory, capacity: None, last_user, needed_by, damage });
                Ok(self.pool.len() - 1)
            }
            Err(error) => busy.ok_or(error),
        }
    }
}
