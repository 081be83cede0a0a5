//! Child kernels that dynpar did not compile.

use super::LocalPointers;
use super::stream::LaunchStream;
use crate::abi::{ArgList, Grid, KernelArg, KernelInfo, LaunchError};
use crate::runtime::{Scope, context};
use crate::sys;

/// A kernel of the same module that takes the parameters `A`, from
/// [`foreign_kernel!`](crate::foreign_kernel).
#[derive(Clone, Copy)]
pub struct ForeignKernel<A> {
    entry: *const (),
    visit: fn(A, &mut LocalPointers),
}

impl<A> ForeignKernel<A> {
    #[doc(hidden)]
    #[inline(always)]
    pub fn from_address(entry: *const ()) -> Self
    where
        A: ArgList<Packed: KernelArg>,
    {
        Self { entry, visit: |args, found| args.pack().visit(found) }
    }
}

impl Scope {
    /// Launches a foreign kernel at once, outside admission control. The report does not count it.
    ///
    /// # Errors
    ///
    /// Why the child will not run. The host does not hear of it.
    ///
    /// # Safety
    ///
    /// The kernel must take exactly these parameters, and be sound with these values. It and all
    /// that it launches must fit in the pending-launch limit beside dynpar's budget, or the GPU
    /// hangs. In an ordered or tail stream it does not wait for launches that dynpar has queued.
    #[inline(always)]
    pub unsafe fn launch_foreign<A: ArgList>(
        self,
        kernel: ForeignKernel<A>,
        grid: Grid,
        stream: impl LaunchStream,
        args: A,
    ) -> Result<(), LaunchError> {
        if grid.is_empty() {
            return Ok(());
        }
        grid.check(&const { KernelInfo::new::<A>("", false, crate::abi::MAX_BLOCK_THREADS, 0) }, 0)?;
        super::check_pointers(|found| (kernel.visit)(args, found))?;
        let args = args.pack();
        super::check_shared(kernel.entry, grid.shared_bytes)?;
        context::note_launch();
        // SAFETY: the caller's promise.
        unsafe { sys::launch_foreign(kernel.entry, grid.raw(), stream.next_place().stream, args) }
            .map_err(LaunchError::of)
    }
}
