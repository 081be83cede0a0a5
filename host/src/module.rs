//! Kernels that are ready to launch.

use std::fmt;
use std::sync::Arc;

use crate::backend::Source;
use crate::runtime::Program;
use crate::{Device, Dim3, Grid, HostKernel, Image, IntoArgs, Launch, Launcher, Limits, Result};

/// How an [`Image`] gets onto a GPU. The CPU back end ignores it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Route {
    /// The best cubin if one fits, else [`Link`](Self::Link).
    #[default]
    Auto,
    /// A cubin that was linked when the program was built.
    Cubin,
    /// The PTX, which the driver compiles and links with `libcudadevrt.a`. That is slow the first
    /// time, and then comes from the driver's cache.
    Link,
}

/// An [`Image`] on a [`Device`]. Its clones share the code, which stays until its launches are over.
#[derive(Clone)]
pub struct Module {
    pub(crate) program: Arc<Program>,
    pub(crate) device: Device,
    limits: Limits,
    _tidies: Arc<Tidies>,
}

/// Frees the scheduler memory of a module's launches, once the last clone has let go of the program.
struct Tidies(Device);

impl Drop for Tidies {
    fn drop(&mut self) {
        self.0.context().shrink();
    }
}

impl Device {
    /// Loads an image by the best route.
    ///
    /// If its kernels need a larger [stack](Self::set_stack_size) than the device has, it waits until the
    /// device is idle and enlarges that.
    pub fn load(&self, image: &Image) -> Result<Module> {
        self.load_with(image, Route::Auto)
    }

    /// Loads an image by the given route.
    pub fn load_with(&self, image: &Image, route: Route) -> Result<Module> {
        self.load_source(Source {
            image: Some(image),
            route,
            foreign_ptx: &[],
            archive: image.archive_bytes(),
        })
    }

    pub(crate) fn load_source(&self, source: Source) -> Result<Module> {
        self.context().tidy();
        let program = Program::new(self.context().driver.load(source)?);
        self.context().provide_stack(program.code.stack_need())?;
        Ok(Module {
            device: self.clone(),
            program,
            limits: Limits::new(),
            _tidies: Tidies(self.clone()).into(),
        })
    }
}

impl Module {
    /// Launches `K` on the device's stream, and on a GPU returns without waiting.
    ///
    /// `args` is a tuple of the kernel's arguments after its `Scope`; see [`IntoArg`](crate::IntoArg).
    pub fn launch<K: HostKernel>(&self, grid: Grid, args: impl IntoArgs<K::Args>) -> Result<Launch> {
        self.launcher().launch::<K>(grid, args)
    }

    /// Starts a launch that has a stream or limits of its own, or is traced or cooperative.
    pub fn launcher(&self) -> Launcher<'_> {
        Launcher::new(self)
    }

    /// The same code, with these limits on its launches.
    pub fn with_limits(&self, limits: Limits) -> Result<Self> {
        limits.check().map(|()| Self { limits, ..self.clone() })
    }

    /// The limits on its launches.
    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// The device that it is on.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The route that it took: never `Auto`, and none on the CPU.
    pub fn route(&self) -> Option<Route> {
        self.program.code.route()
    }

    /// The architecture that its code was built for, as 10 × major + minor; none on the CPU.
    pub fn architecture(&self) -> Option<u32> {
        self.program.code.architecture()
    }

    /// The same module as cust knows it, for launching its foreign kernels there; none on the CPU.
    ///
    /// dynpar does not see such launches, so wait for them before the module is dropped.
    pub fn as_cust(&self) -> Option<&cust::module::Module> {
        self.program.code.as_cust()
    }

    /// The most dynamic shared memory that a block of `K` can have in a launch with
    /// [`large_shared_memory`](Launcher::large_shared_memory).
    pub fn max_shared_bytes<K: HostKernel>(&self) -> Result<u32> {
        self.launcher().max_shared_bytes::<K>()
    }

    /// The most blocks that a [cooperative](Launcher::cooperative) launch of `K` can have.
    pub fn max_cooperative_blocks<K: HostKernel>(
        &self,
        threads: impl Into<Dim3>,
        shared_bytes: u32,
    ) -> Result<u32> {
        self.launcher()
            .large_shared_memory()
            .resident_blocks::<K>(Grid::new(1, threads).with_shared_bytes(shared_bytes))
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Module")
            .field("device", &self.device)
            .field("route", &self.route())
            .finish_non_exhaustive()
    }
}
