//! A kernel's right to launch.

use core::marker::PhantomData;

use crate::abi::Kernel;
use crate::admission::{self, Request};
use crate::stream::{LaunchStream, Place};
use crate::{Access, ArgList, ArgVisitor, Grid, KernelArg, LaunchError, context, failure, sys};

/// Lets a kernel start more work. A kernel asks for one as its first parameter.
///
/// All that is started through it is complete before the grid's [`Tail`](crate::Tail) launches
/// begin, and before the host's `wait` returns. The kernel itself never waits for any of it.
///
/// ```
/// use dynpar_device::prelude::*;
///
/// #[kernel]
/// fn square(data: SliceMut<u32>) {
///     let at = thread::index_1d();
///     data.set(at, at * at);
/// }
///
/// #[kernel]
/// fn add_up(data: SliceMut<u32>) {
///     data.set(0, (0..data.len()).map(|at| data.get(at)).sum());
/// }
///
/// #[kernel]
/// fn parent(scope: Scope, data: SliceMut<u32>) {
///     launch!(scope, square<<<1, data.len(), 0, FireAndForget>>>(data));
///     launch!(scope, add_up<<<1, 1, 0, Tail>>>(data));
/// }
///
/// let gpu = dynpar::Device::cpu();
/// let mut data = gpu.zeros::<u32>(4)?;
/// gpu.load(&dynpar::Image::cpu_only())?.launch::<parent>(Grid::new(1, 1), (&mut data,))?.wait()?;
/// assert_eq!(data.read(0)?, 1 + 4 + 9);
/// # Ok::<(), dynpar::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Scope {
    pub(crate) warp_range: u32,
    /// It stands for the calling block's context, so it must stay on its thread.
    _not_send: PhantomData<*mut ()>,
}

/// Arguments padded to whole words.
#[repr(C, align(8))]
struct Words<A>(A);

/// Looks for a pointer that a child could not follow.
struct LocalPointers(bool);

impl ArgVisitor for LocalPointers {
    #[inline(always)]
    fn view(&mut self, _: u64, _: u64, _: Access) {}

    #[inline(always)]
    fn pointer(&mut self, address: u64) {
        self.0 |= sys::is_local_or_shared(address);
    }
}

#[inline(always)]
pub(crate) fn check_pointers(args: &impl KernelArg) -> Result<(), LaunchError> {
    let mut found = LocalPointers(false);
    args.visit(&mut found);
    if found.0 { Err(LaunchError::LocalPointer) } else { Ok(()) }
}

impl Scope {
    #[inline(always)]
    pub(crate) fn new(warp_range: u32) -> Self {
        Self { warp_range, _not_send: PhantomData }
    }

    /// How many launches lie between the host and this grid. A tail launch has its parent's depth.
    #[inline(always)]
    pub fn depth(self) -> u32 {
        context::header().depth
    }

    /// Launches `K` as a child grid, which sees all that this thread has written.
    /// [`launch!`](crate::launch) is the same in CUDA's notation.
    ///
    /// A launch past the budget of pending launches waits in a queue and keeps its order. One that
    /// fails makes the host's `wait` return an error, while this kernel goes on.
    #[inline(always)]
    pub fn launch<K: Kernel>(self, grid: Grid, stream: impl LaunchStream, args: K::Args) {
        self.launch_at::<K>(grid, stream.next_place(), args);
    }

    /// Like [`launch`](Self::launch), but a failure is the caller's to handle.
    ///
    /// # Errors
    ///
    /// Why the child will not run. The host does not hear of it. It does hear if CUDA refuses a
    /// launch that had to wait in the queue, which happens for want of registers.
    #[inline(always)]
    pub fn try_launch<K: Kernel>(
        self,
        grid: Grid,
        stream: impl LaunchStream,
        args: K::Args,
    ) -> Result<(), LaunchError> {
        self.try_launch_at::<K>(grid, stream.next_place(), args)
    }

    #[inline(always)]
    pub(crate) fn launch_at<K: Kernel>(self, grid: Grid, place: Place, args: K::Args) {
        if let Err(cause) = self.try_launch_at::<K>(grid, place, args) {
            // A copy, so that only a failure puts the grid on the stack.
            failure::record_launch(context::kernel(), K::INFO, &{ grid }, cause);
        }
    }

    #[inline(always)]
    fn try_launch_at<K: Kernel>(self, grid: Grid, place: Place, args: K::Args) -> Result<(), LaunchError> {
        if grid.is_empty() {
            return Ok(());
        }
        grid.check(K::INFO, context::header().settings.architecture)?;
        sys::check_shared(K::entry(), grid.shared_bytes)?;
        let args = Words(args.pack());
        check_pointers(&args.0)?;
        let request = Request {
            entry: sys::address_of(K::entry()),
            kernel: K::INFO,
            args: (&raw const args).cast(),
            stream: place.stream,
            grid,
            arg_words: K::INFO.arg_bytes.div_ceil(8),
            position: place.position,
            class: place.class,
        };
        // SAFETY: only a kernel that takes a `Scope` can reach one, and all else was just checked.
        unsafe { admission::submit::<Words<<K::Args as ArgList>::Packed>>(&request) }
    }
}
