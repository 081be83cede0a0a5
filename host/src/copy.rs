//! Copies and fills on a stream.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, Range, RangeBounds};

use bytemuck::Pod;
use dynpar_device::{KernelArg, Slice, SliceMut};

use crate::runtime::{Transfer, Use, Uses};
use crate::{Buffer, Error, Pinned, Result, Stream};

/// Elements for [`Stream::copy`] to read: a [`Buffer`], a [`Pinned`], or a `part` of either.
pub struct CopySource<'a, T>(Span, PhantomData<&'a T>);

/// Elements for [`Stream::copy`] or [`Stream::fill`] to write: a [`Buffer`], a [`Pinned`], or a `part_mut`
/// of either.
pub struct CopyTarget<'a, T>(Span, PhantomData<&'a mut T>);

struct Span {
    len: usize,
    /// None if it has no bytes.
    access: Option<Use>,
}

impl Span {
    fn of_view(view: impl KernelArg, len: u32, writes: bool) -> Self {
        let mut uses = Uses::default();
        view.visit(&mut uses);
        let mut access = uses.0.pop();
        access.iter_mut().for_each(|access| access.writes = writes);
        Self { len: len as usize, access }
    }

    fn of_pinned<T: Pod>(pinned: &Pinned<T>, part: Range<usize>, writes: bool) -> Self {
        Self {
            len: part.len(),
            access: Some(pinned.access(part, writes)).filter(|access| !access.range.is_empty()),
        }
    }
}

impl<'a, T: Pod> CopySource<'a, T> {
    pub(crate) fn of_pinned(pinned: &'a Pinned<T>, part: Range<usize>) -> Self {
        Self(Span::of_pinned(pinned, part, false), PhantomData)
    }
}

impl<'a, T: Pod> CopyTarget<'a, T> {
    pub(crate) fn of_pinned(pinned: &'a mut Pinned<T>, part: Range<usize>) -> Self {
        Self(Span::of_pinned(pinned, part, true), PhantomData)
    }
}

impl<T: Pod> From<Slice<T>> for CopySource<'_, T> {
    fn from(view: Slice<T>) -> Self {
        Self(Span::of_view(view, view.len(), false), PhantomData)
    }
}

impl<T: Pod> From<SliceMut<T>> for CopySource<'_, T> {
    fn from(view: SliceMut<T>) -> Self {
        Self(Span::of_view(view, view.len(), false), PhantomData)
    }
}

impl<T: Pod> From<SliceMut<T>> for CopyTarget<'_, T> {
    fn from(view: SliceMut<T>) -> Self {
        Self(Span::of_view(view, view.len(), true), PhantomData)
    }
}

impl<'a, T: Pod> From<&'a Buffer<T>> for CopySource<'a, T> {
    fn from(buffer: &'a Buffer<T>) -> Self {
        buffer.as_slice().into()
    }
}

impl<'a, T: Pod> From<&'a mut Buffer<T>> for CopyTarget<'a, T> {
    fn from(buffer: &'a mut Buffer<T>) -> Self {
        buffer.as_slice_mut().into()
    }
}

impl<'a, T: Pod> From<&'a Pinned<T>> for CopySource<'a, T> {
    fn from(pinned: &'a Pinned<T>) -> Self {
        Self::of_pinned(pinned, 0..pinned.len())
    }
}

impl<'a, T: Pod> From<&'a mut Pinned<T>> for CopyTarget<'a, T> {
    fn from(pinned: &'a mut Pinned<T>) -> Self {
        Self::of_pinned(pinned, 0..pinned.len())
    }
}

impl Stream {
    /// Copies elements between buffers and [pinned](Pinned) memory, and on a GPU returns without waiting.
    ///
    /// The two sides must be as long, and must not overlap. Like a launch, the copy runs after earlier work
    /// on the same elements, in any stream, and later work waits for it.
    pub fn copy<'a, T: Pod>(
        &self,
        source: impl Into<CopySource<'a, T>>,
        target: impl Into<CopyTarget<'a, T>>,
    ) -> Result<()> {
        let (source, target) = (source.into().0, target.into().0);
        if source.len != target.len {
            return Err(Error::LengthMismatch { given: source.len, len: target.len });
        }
        let Some((source, target)) = source.access.zip(target.access) else { return Ok(()) };
        if source.overlaps(&target) {
            return Err(Error::OverlappingCopy);
        }
        let bytes = source.range.end - source.range.start;
        let step = Transfer::Copy { target: target.range.start, source: source.range.start, bytes };
        // SAFETY: it reads the one and writes the other.
        unsafe { self.transfer("Stream::copy", &[source, target], &[step]) }
    }

    /// Sets each element to `value`, in the same way.
    pub fn fill<'a, T: Pod>(&self, target: impl Into<CopyTarget<'a, T>>, value: T) -> Result<()> {
        let Some(target) = target.into().0.access else { return Ok(()) };
        // The stack may be page-locked.
        let element = bytemuck::bytes_of(&value).to_vec();
        let steps = Transfer::filling(target.range.clone(), &element);
        // SAFETY: they stay within the target, and pageable memory is staged at once.
        unsafe { self.transfer("Stream::fill", &[target], &steps) }
    }

    /// # Safety
    ///
    /// As for the context's method.
    unsafe fn transfer(&self, name: &str, uses: &[Use], steps: &[Transfer]) -> Result<()> {
        let (context, stream) = (self.device.context(), &self.timeline);
        // SAFETY: the caller's promise.
        unsafe {
            match stream.graph()? {
                Some(graph) => {
                    context.record_transfer(graph, (stream, self.device.unreported()), name, uses, steps)
                }
                None => context.transfer(stream, name, uses, steps).map(|work| self.device.note(work)),
            }
        }
    }
}

/// The indices that `range` stands for among `len` elements.
pub(crate) fn part_of(range: impl RangeBounds<usize>, len: usize) -> Result<Range<usize>> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(before) => before.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(last) => last.saturating_add(1),
        Bound::Excluded(&end) => end,
        Bound::Unbounded => len,
    };
    if start <= end && end <= len { Ok(start..end) } else { Err(Error::BadRange { start, end, len }) }
}

impl<T> fmt::Debug for CopySource<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CopySource").field("len", &self.0.len).finish_non_exhaustive()
    }
}

impl<T> fmt::Debug for CopyTarget<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CopyTarget").field("len", &self.0.len).finish_non_exhaustive()
    }
}
