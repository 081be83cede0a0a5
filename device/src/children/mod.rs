//! Child grids as a kernel asks for them: `launch!`, streams, copies and foreign kernels.

pub mod attributes;
pub mod foreign;
pub mod stream;
pub mod transfer;

use self::stream::{LaunchStream, Place};
use crate::abi::{Access, ArgList, ArgVisitor, Grid, LaunchError};
use crate::admission::{self, Request};
use crate::runtime::kernel::Kernel;
use crate::runtime::{self, Scope, context};
use crate::sys::{self, on_cpu};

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
fn check_pointers(visit: impl FnOnce(&mut LocalPointers)) -> Result<(), LaunchError> {
    let mut found = LocalPointers(false);
    visit(&mut found);
    if found.0 { Err(LaunchError::LocalPointer) } else { Ok(()) }
}

/// The device runtime does not add a kernel's static shared memory to the dynamic, and a child with too
/// much of both is a hardware fault.
#[inline(always)]
fn check_shared(entry: *const (), dynamic_bytes: u32) -> Result<(), LaunchError> {
    #[inline(never)]
    fn static_bytes(entry: *const ()) -> u32 {
        sys::mark_cold();
        answer(sys::resources(entry)).static_shared_bytes
    }
    let fits = dynamic_bytes == 0 || static_bytes(entry) + dynamic_bytes <= 48 * 1024;
    if fits { Ok(()) } else { Err(LaunchError::TooMuchSharedMemory) }
}

#[inline(always)]
fn answer<T>(given: Option<T>) -> T {
    given.unwrap_or_else(|| runtime::fail("CUDA's device runtime refused to give an attribute"))
}

impl Scope {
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
        on_cpu!(let _role = sys::Role::Scheduler.assume(););
        if let Err(cause) = self.try_launch_at::<K>(grid, place, args) {
            // A copy, so that only a failure puts the grid on the stack.
            admission::report_failure(context::kernel(), K::INFO, &{ grid }, cause);
        }
    }

    #[inline(always)]
    fn try_launch_at<K: Kernel>(self, grid: Grid, place: Place, args: K::Args) -> Result<(), LaunchError> {
        if grid.is_empty() {
            return Ok(());
        }
        grid.check(K::INFO, context::header().settings.architecture)?;
        check_shared(sys::address_of(K::entry()), grid.shared_bytes)?;
        check_pointers(|found| K::visit(&args, found))?;
        let args = Words(args.pack());
        let entry = sys::address_of(K::entry());
        on_cpu! {
            let _role = sys::Role::Scheduler.assume();
            let entry = place.for_checker().map_or(entry, |stream| sys::check::launch(entry, stream));
        }
        let request = Request {
            entry,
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
