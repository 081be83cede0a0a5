//! The memory behind a worklist.

use std::fmt;
use std::marker::PhantomData;

use bytemuck::Pod;
use dynpar_device::{SliceMut, Worklist};

use crate::{Buffer, Device, Error, Result};

/// Owns the memory of a [`Worklist`], which is empty at first, after a run, and after a failed launch.
///
/// After a panic it is the next launch that empties it, once the host has waited for the failed one. A
/// launch made before that may find the list still in a run, and then runs no tasks.
///
/// Like a [`Buffer`], it waits for its launches when it is dropped.
pub struct WorklistBuffer<T: Pod> {
    storage: Buffer<u64>,
    capacity: u32,
    tasks: PhantomData<fn() -> T>,
}

impl Device {
    /// A worklist with room for `capacity` tasks in each level.
    pub fn worklist<T: Pod>(&self, capacity: usize) -> Result<WorklistBuffer<T>> {
        let capacity = u32::try_from(capacity).map_err(|_| Error::TooLong { len: capacity as u64 })?;
        let header_bytes = 8 * u64::from(Worklist::<T>::HEADER_WORDS);
        let mut storage = Buffer::allocate(self, Worklist::<T>::storage_words(capacity), Some(header_bytes))?;
        storage.clear_start(header_bytes)?;
        Ok(WorklistBuffer { storage, capacity, tasks: PhantomData })
    }
}

impl<T: Pod> WorklistBuffer<T> {
    /// The kernel argument. A launch also takes `&mut` of this value in its place.
    pub fn view(&self) -> Worklist<T> {
        // SAFETY: the storage has the size asked for and a clean header, and is used for nothing else.
        unsafe {
            let words = SliceMut::from_raw_parts(self.storage.as_ptr(), self.storage.len() as u32);
            Worklist::from_storage(words, self.capacity)
        }
    }

    /// How many tasks a level can hold.
    pub fn capacity(&self) -> usize {
        self.capacity as usize
    }
}

impl<T: Pod> fmt::Debug for WorklistBuffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WorklistBuffer").field("capacity", &self.capacity).finish_non_exhaustive()
    }
}
