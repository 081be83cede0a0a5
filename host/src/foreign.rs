//! Linking and launching code that dynpar did not compile, such as `nvcc -rdc=true -ptx` makes.
//!
//! Its device launches bypass admission: they can overflow the pending pool, which hangs the GPU.

use std::ffi::c_void;

use crate::backend::{Call, Source};
use crate::runtime::{Needs, Uses};
use crate::{Device, Grid, Image, KernelArg, Launch, Launcher, Module, Result, Route};

/// One parameter of a foreign kernel: any [`KernelArg`].
pub trait ForeignArg {
    #[doc(hidden)]
    fn expose(&self, uses: &mut Uses) -> *mut c_void;
}

impl<T: KernelArg> ForeignArg for T {
    fn expose(&self, uses: &mut Uses) -> *mut c_void {
        self.visit(uses);
        std::ptr::from_ref(self).cast_mut().cast()
    }
}

impl Device {
    /// Links an image's PTX and more PTX into one module, so that each can call and launch the other.
    ///
    /// # Safety
    ///
    /// Whatever the image's kernels reach in `ptx` must be sound, and must keep its own launches
    /// within what their [budgets](crate::Limits::budget) leave of the pending limit.
    pub unsafe fn link(&self, image: &Image, ptx: &[&str]) -> Result<Module> {
        let archive = image.archive_bytes();
        self.load_source(Source { image: Some(image), route: Route::Link, foreign_ptx: ptx, archive })
    }

    /// Links PTX inputs with the bytes of `libcudadevrt.a`, for [`Module::launch_foreign`].
    ///
    /// # Safety
    ///
    /// If an input has an entry with a Rust kernel's symbol, it must be that kernel, since
    /// [`Module::launch`] finds entries by name.
    pub unsafe fn link_ptx(&self, ptx: &[&str], archive: &[u8]) -> Result<Module> {
        self.load_source(Source { image: None, route: Route::Link, foreign_ptx: ptx, archive })
    }
}

impl Module {
    /// Launches the entry with this symbol, with one element of `args` for each parameter.
    ///
    /// A buffer whose [`as_ptr`](crate::Buffer::as_ptr) is an argument waits for the launch as usual.
    /// No Rust kernel that launches runs beside it, so it has the whole pending pool. Its
    /// [`Report`](crate::Report) is empty.
    ///
    /// # Safety
    ///
    /// The arguments must match the entry's parameters, and the kernel must be sound to run with
    /// them. It must never have more launches pending than the
    /// [limit](Device::set_pending_limit).
    pub unsafe fn launch_foreign(&self, entry: &str, grid: Grid, args: &[&dyn ForeignArg]) -> Result<Launch> {
        // SAFETY: the caller's promise.
        unsafe { self.launcher().launch_foreign(entry, grid, args) }
    }
}

impl Launcher<'_> {
    /// Launches a foreign entry. Limits and tracing do not apply to it.
    ///
    /// # Safety
    ///
    /// As for [`Module::launch_foreign`].
    pub unsafe fn launch_foreign(self, entry: &str, grid: Grid, args: &[&dyn ForeignArg]) -> Result<Launch> {
        let mut uses = Uses::default();
        let params: Vec<_> = args.iter().map(|arg| arg.expose(&mut uses)).collect();
        let cooperative = self.cooperative;
        let call = Call { symbol: entry, native: None, grid, params: &params, param_bytes: 0, cooperative };
        self.submit(&call, "", Needs::Foreign, &uses, |stream, _| {
            // SAFETY: the caller's promise.
            unsafe { stream.queue.launch(&*self.module.program.code, &[call]) }
        })
    }
}
