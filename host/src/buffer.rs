//! Arrays in device memory.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Range, RangeBounds};
use std::sync::Arc;

use bytemuck::Pod;
use dynpar_device::{Slice, SliceMut};

use crate::backend::{ALIGNMENT, Memory, Pattern};
use crate::copy::part_of;
use crate::runtime::{Allocation, ListHeader, Milestone, Region, Transfer, Use};
use crate::{Device, Error, Result};

/// A write up to this size is staged and returns at once. A larger one waits until it is done.
const MAX_STAGED_BYTES: usize = 64 * 1024;

/// An array in device memory.
///
/// Launches, reads and writes that share elements of a buffer happen in the order in which they were
/// made, on any streams. A buffer waits for its launches when it is read or dropped.
pub struct Buffer<T: Pod> {
    /// It goes first, so that the device then hears how its launches went.
    allocation: Arc<Allocation>,
    device: Device,
    address: u64,
    len: u32,
    elements: PhantomData<fn() -> T>,
}

impl Device {
    /// A buffer that holds a copy of `data`.
    pub fn upload<T: Pod>(&self, data: &[T]) -> Result<Buffer<T>> {
        let mut buffer = Buffer::allocate(self, data.len() as u64, None)?;
        buffer.write(data).map(|()| buffer)
    }

    /// A buffer of `len` elements whose bytes are all zero.
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        let mut buffer = Buffer::allocate(self, len as u64, None)?;
        buffer.fill(T::zeroed()).map(|()| buffer)
    }

    /// A buffer in memory that something else owns, such as a cust buffer or a PyTorch tensor.
    ///
    /// Dropping it waits for its launches and frees nothing; see also [`Buffer::detach`].
    ///
    /// # Safety
    ///
    /// `address` must be that of `len` initialised elements on this device, which stay there until
    /// the result is dropped. The owner's own work on them must be ordered with the buffer's, by
    /// sharing a [stream](Self::adopt_raw_stream) or by waiting.
    pub unsafe fn register<T: Pod>(&self, address: u64, len: usize) -> Result<Buffer<T>> {
        let (len, bytes) = measure::<T>(len as u64)?;
        let alignment = align_of::<T>();
        let is_valid =
            address != 0 && address.is_multiple_of(alignment as u64) && address.checked_add(bytes).is_some();
        match (bytes, is_valid) {
            (_, true) => Ok(Buffer::new(self, address, len, None, None)),
            (0, false) => Ok(Buffer::new(self, alignment as u64, len, None, None)),
            (_, false) => Err(Error::BadAddress { address, alignment }),
        }
    }
}

fn measure<T>(len: u64) -> Result<(u32, u64)> {
    let count = u32::try_from(len).map_err(|_| Error::TooLong { len })?;
    Ok((count, len.saturating_mul(size_of::<T>() as u64)))
}

impl<T: Pod> Buffer<T> {
    /// The caller must fill it before anything reads it. A worklist describes its header.
    pub(crate) fn allocate(device: &Device, len: u64, header: Option<ListHeader>) -> Result<Self> {
        const { assert!(align_of::<T>() as u64 <= ALIGNMENT, "elements may be aligned to 256 bytes at most") };
        let (len, bytes) = measure::<T>(len)?;
        let memory = device.context().allocate(bytes)?;
        Ok(Self::new(device, memory.address, len, Some(memory), header))
    }

    fn new(
        device: &Device,
        address: u64,
        len: u32,
        memory: Option<Memory>,
        header: Option<ListHeader>,
    ) -> Self {
        let bytes = u64::from(len) * size_of::<T>() as u64;
        let region = (bytes > 0).then(|| Region::new(address, bytes, header));
        let allocation = Allocation::new(device.context(), region, memory);
        Self { device: device.clone(), address, len, allocation, elements: PhantomData }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len as usize
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The device that it is on.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The device address of its first element. A launch that is given this pointer counts as
    /// writing to the buffer.
    pub fn as_ptr(&self) -> *mut T {
        self.address as *mut T
    }

    /// A view for kernels to read. It may be kept: each launch checks that the buffer still lives.
    pub fn as_slice(&self) -> Slice<T> {
        // SAFETY: the host cannot follow a view, and a launch refuses one that is aliased or in no buffer.
        unsafe { Slice::of_buffer(self.as_ptr(), self.len, self.allocation.serial()) }
    }

    /// A view for kernels to read and write.
    pub fn as_slice_mut(&mut self) -> SliceMut<T> {
        self.writable_view()
    }

    pub(crate) fn writable_view(&self) -> SliceMut<T> {
        // SAFETY: as for `as_slice`.
        unsafe { SliceMut::of_buffer(self.as_ptr(), self.len, self.allocation.serial()) }
    }

    /// A view of some elements, for kernels and [copies](crate::Stream::copy) to read. Work on parts
    /// that do not overlap may run at once.
    pub fn part(&self, range: impl RangeBounds<usize>) -> Result<Slice<T>> {
        part_of(range, self.len()).map(|part| self.as_slice().slice(part.start as u32..part.end as u32))
    }

    /// The same for reading and writing.
    pub fn part_mut(&mut self, range: impl RangeBounds<usize>) -> Result<SliceMut<T>> {
        part_of(range, self.len()).map(|part| self.writable_view().slice(part.start as u32..part.end as u32))
    }

    /// Waits for the launches that write to it, and copies it to the host.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.read_range(..)
    }

    /// The same for some of its elements.
    pub fn read_range(&self, range: impl RangeBounds<usize>) -> Result<Vec<T>> {
        let part = part_of(range, self.len())?;
        let mut elements = vec![T::zeroed(); part.len()];
        self.read_into(part.start, &mut elements).map(|()| elements)
    }

    /// The same into memory that the caller has: as many elements as fit, from `start` on.
    pub fn read_into(&self, start: usize, elements: &mut [T]) -> Result<()> {
        let access = self.access(part_of(start..start.saturating_add(elements.len()), self.len())?, false);
        if access.range.is_empty() {
            return Ok(());
        }
        // The copy goes into the stream behind the writers, so the host waits once for both.
        let stream = self.device.stream();
        self.conflicts(&access).iter().try_for_each(|writer| stream.follow(writer))?;
        stream.observe(|queue| {
            // SAFETY: the range is part of this buffer, which is borrowed until the copy is done.
            unsafe { queue.read(access.range.start, bytemuck::cast_slice_mut(elements)) }.map(|()| true)
        })?;
        Ok(())
    }

    /// Waits for the launches that write to it, and copies one element to the host.
    pub fn read(&self, index: usize) -> Result<T> {
        if index >= self.len() {
            return Err(Error::OutOfBounds { index, len: self.len() });
        }
        let mut element = [T::zeroed()];
        self.read_into(index, &mut element).map(|()| element[0])
    }

    /// Replaces its contents with `data`, which must be as long. Up to 64 KiB is written
    /// asynchronously.
    pub fn write(&mut self, data: &[T]) -> Result<()> {
        if data.len() != self.len() {
            return Err(Error::LengthMismatch { given: data.len(), len: self.len() });
        }
        self.write_at(0, data)
    }

    /// The same for the elements from `start` on, as many as `data` has.
    pub fn write_at(&mut self, start: usize, data: &[T]) -> Result<()> {
        let access = self.access(part_of(start..start.saturating_add(data.len()), self.len())?, true);
        if access.range.is_empty() {
            return Ok(());
        }
        let (target, bytes) = (access.range.start, bytemuck::cast_slice::<T, u8>(data));
        if bytes.len() <= MAX_STAGED_BYTES {
            // The caller's memory may be page-locked, and would then be read after this returns.
            // SAFETY: it writes `access`, and pageable memory is staged at once.
            return unsafe { self.submit(access, Transfer::Write { target, bytes: &Vec::from(bytes) }) };
        }
        // A large copy blocks, so the waiting is done first, while other threads can still launch.
        let stream = self.device.stream();
        self.conflicts(&access).iter().chain([&stream.latest()]).try_for_each(Milestone::wait)?;
        // SAFETY: it writes `access`, and is waited for while `data` is borrowed.
        let written = unsafe { self.submit(access, Transfer::Write { target, bytes }) };
        written.and(stream.latest().wait())
    }

    /// Sets every element to `value`, asynchronously.
    pub fn fill(&mut self, value: T) -> Result<()> {
        self.device.own_stream().fill(self, value)
    }

    /// Replaces its contents with those of `source`, which must be as long, asynchronously.
    pub fn copy_from(&mut self, source: &Self) -> Result<()> {
        self.device.check_same(&source.device, "source buffer")?;
        self.device.own_stream().copy(source, self)
    }

    /// Gives up [registered](Device::register) memory without waiting for its launches, which suits
    /// an owner that frees in stream order. Any other buffer is dropped as usual.
    ///
    /// # Safety
    ///
    /// The memory must last until those launches are over, and whatever uses it next, a later
    /// registration included, must be ordered behind them.
    pub unsafe fn detach(mut self) {
        // Only memory of dynpar's own has other owners.
        Arc::get_mut(&mut self.allocation).map(Allocation::detach);
    }

    /// Zeroes its first bytes, asynchronously.
    pub(crate) fn clear_start(&mut self, bytes: u64) -> Result<()> {
        let (target, bytes) = (self.address, bytes.min(self.len() as u64 * size_of::<T>() as u64));
        let fill = Transfer::Fill { target, bytes, pattern: Pattern::Byte(0) };
        // SAFETY: it writes that range.
        unsafe { self.submit(Use::view(target, bytes, true), fill) }
    }

    fn access(&self, part: Range<usize>, writes: bool) -> Use {
        Use::of_elements::<T>(self.address, part, writes)
    }

    fn conflicts(&self, access: &Use) -> Vec<Milestone> {
        self.device.context().state().registry.conflicts(access)
    }

    /// # Safety
    ///
    /// `step` must touch no device memory but `access`.
    unsafe fn submit(&self, access: Use, step: Transfer) -> Result<()> {
        let (context, stream) = (self.device.context(), self.device.stream());
        // SAFETY: the caller's promise.
        unsafe { context.transfer(stream, "Buffer::write", &[access], &[step]) }.map(drop)
    }
}

impl<T: Pod> Drop for Buffer<T> {
    fn drop(&mut self) {
        if Arc::strong_count(&self.allocation) > 1 {
            self.allocation.disown();
        }
    }
}

impl<T: Pod> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Buffer").field("device", &self.device).field("len", &self.len).finish_non_exhaustive()
    }
}
