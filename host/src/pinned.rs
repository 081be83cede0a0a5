//! Arrays in page-locked host memory.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Range, RangeBounds};
use std::sync::Arc;

use bytemuck::Pod;

use crate::backend::ALIGNMENT;
use crate::copy::part_of;
use crate::runtime::{Allocation, Region, Use};
use crate::{CopySource, CopyTarget, Device, Result};

/// An array in page-locked host memory, which a GPU [copies](crate::Stream::copy) at the bus's full
/// rate while the host and kernels go on.
///
/// It waits for its copies when it is read, written or dropped.
///
/// ```
/// # fn main() -> dynpar::Result<()> {
/// let gpu = dynpar::Device::auto()?;
/// let (stream, mut host, mut data) = (gpu.new_stream()?, gpu.pinned::<u32>(4)?, gpu.zeros(2)?);
/// host.write(..2, |front| front.copy_from_slice(&[1, 2]))?;
/// stream.copy(host.part(..2)?, &mut data)?;
/// stream.copy(&data, host.part_mut(2..)?)?;
/// assert_eq!(host.read(.., <[u32]>::to_vec)?, [1, 2, 1, 2]);
/// # Ok(())
/// # }
/// ```
pub struct Pinned<T: Pod> {
    allocation: Arc<Allocation>,
    device: Device,
    /// For the device.
    address: u64,
    on_host: usize,
    len: usize,
    elements: PhantomData<T>,
}

impl Device {
    /// Pinned memory for `len` elements, whose bytes are all zero. Locking pages is slow, so reuse it.
    pub fn pinned<T: Pod>(&self, len: usize) -> Result<Pinned<T>> {
        const { assert!(align_of::<T>() as u64 <= ALIGNMENT, "elements may be aligned to 256 bytes at most") };
        let bytes = (len as u64).saturating_mul(size_of::<T>() as u64);
        let (memory, on_host) = self.context().driver.allocate_mapped(bytes)?;
        // SAFETY: it has that many bytes, which nothing else has seen.
        unsafe { (on_host as *mut u8).write_bytes(0, bytes as usize) };
        let address = memory.address;
        let region = (bytes > 0).then(|| Region::new(address, bytes, None));
        let allocation = Allocation::new(self.context(), region, Some(memory));
        Ok(Pinned { device: self.clone(), address, on_host, len, allocation, elements: PhantomData })
    }
}

impl<T: Pod> Pinned<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Waits for the copies into these elements, and shows them to `reader`.
    pub fn read<R>(&self, range: impl RangeBounds<usize>, reader: impl FnOnce(&[T]) -> R) -> Result<R> {
        // SAFETY: a copy that writes needs `&mut self` to start, and no replay starts during the loan.
        self.lend(range, false, |elements| reader(unsafe { &*elements }))
    }

    /// Waits for the copies into and out of these elements, and lends them to `writer`.
    pub fn write<R>(
        &mut self,
        range: impl RangeBounds<usize>,
        writer: impl FnOnce(&mut [T]) -> R,
    ) -> Result<R> {
        // SAFETY: a copy needs a borrow of `self` to start, and no replay starts during the loan.
        self.lend(range, true, |elements| writer(unsafe { &mut *elements }))
    }

    /// Some of its elements, for a copy to read.
    pub fn part(&self, range: impl RangeBounds<usize>) -> Result<CopySource<'_, T>> {
        Ok(CopySource::of_pinned(self, part_of(range, self.len)?))
    }

    /// Some of its elements, for a copy to write.
    pub fn part_mut(&mut self, range: impl RangeBounds<usize>) -> Result<CopyTarget<'_, T>> {
        let part = part_of(range, self.len)?;
        Ok(CopyTarget::of_pinned(self, part))
    }

    pub(crate) fn access(&self, part: Range<usize>, writes: bool) -> Use {
        Use::of_elements::<T>(self.address, part, writes)
    }

    /// Gives `borrower` live elements, once the copies that conflict with its use of them are over.
    fn lend<R>(
        &self,
        range: impl RangeBounds<usize>,
        writes: bool,
        borrower: impl FnOnce(*mut [T]) -> R,
    ) -> Result<R> {
        let part = part_of(range, self.len)?;
        let elements =
            std::ptr::slice_from_raw_parts_mut((self.on_host as *mut T).wrapping_add(part.start), part.len());
        self.allocation.lend(&self.access(part, writes), || borrower(elements))
    }
}

impl<T: Pod> fmt::Debug for Pinned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pinned").field("device", &self.device).field("len", &self.len).finish_non_exhaustive()
    }
}
