//! Loading a module, and launching its entries through cust.

use std::collections::HashMap;
use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex};

use cust::error::CudaError;
use cust::function::Function;
use cust::module::Module;
use dynpar_device::{Dim3, LaunchError};

use super::queue::CudaQueue;
use super::route::{self, Target};
use super::sys::{self, Primary};
use crate::backend::{Call, Code, Queue, Source};
use crate::runtime::lock;
use crate::{DeviceInfo, Error, Result, Route};

pub(super) struct CudaCode {
    context: Primary,
    module: ManuallyDrop<Module>,
    /// They borrow from `module`, and never leave this type.
    functions: Mutex<HashMap<Box<str>, Arc<Function<'static>>>>,
    architecture: u32,
    route: Route,
    multiprocessors: u32,
}

impl CudaCode {
    pub fn load(context: Primary, info: &DeviceInfo, source: Source) -> Result<Self> {
        let _current = context.enter()?;
        let (major, minor) = info.compute_capability.unwrap_or_default();
        let target = Target { gpu: 10 * major + minor, driver: info.driver_version.unwrap_or_default() };
        let load = |cubin: &[u8], architecture, route| {
            let module =
                Module::from_cubin(cubin, &[]).map_err(|error| sys::from_cust("loading a cubin", error))?;
            let (module, multiprocessors) = (ManuallyDrop::new(module), info.multiprocessors);
            Ok(Self { context, module, functions: Mutex::default(), architecture, route, multiprocessors })
        };

        if let Some((architecture, cubin)) = route::cubin(source, target)? {
            match load(cubin, architecture, Route::Cubin) {
                // The driver may still be able to link the PTX, and if not, linking finds out why.
                Err(Error::Driver { .. })
                    if source.route == Route::Auto && route::ptx(source, target).is_ok() => {}
                loaded => return loaded.map_err(|error| route::blame_version(error, source.archive, target)),
            }
        }
        let (architecture, inputs) = route::ptx(source, target)?;
        route::check_archive(source.archive, target)?;
        sys::link(&inputs, source.archive)
            .and_then(|cubin| load(&cubin, architecture, Route::Link))
            .map_err(|error| route::blame_version(error, source.archive, target))
    }

    fn function(&self, call: &Call) -> Result<Arc<Function<'static>>> {
        let mut functions = lock(&self.functions);
        if let Some(function) = functions.get(call.symbol) {
            return Ok(function.clone());
        }
        let found = if call.symbol.contains('\0') {
            Err(CudaError::NotFound)
        } else {
            self.module.get_function(call.symbol)
        };
        let function = found.map_err(|error| match error {
            CudaError::NotFound => Error::NoSuchKernel { kernel: call.name().into() },
            other => sys::from_cust("loading a kernel", other),
        })?;
        // SAFETY: only the lifetime changes, and the function is not used after the module's drop.
        let function = Arc::new(unsafe { std::mem::transmute::<Function<'_>, Function<'static>>(function) });
        functions.insert(call.symbol.into(), function.clone());
        Ok(function)
    }
}

impl Drop for CudaCode {
    fn drop(&mut self) {
        let _current = self.context.enter();
        // SAFETY: the field is not used again.
        let module = unsafe { ManuallyDrop::take(&mut self.module) };
        if let Err((_, module)) = Module::drop(module) {
            // The context is lost, and the module with it.
            std::mem::forget(module);
        }
    }
}

impl Code for CudaCode {
    fn architecture(&self) -> Option<u32> {
        Some(self.architecture)
    }

    fn route(&self) -> Option<Route> {
        Some(self.route)
    }

    fn as_cust(&self) -> Option<&Module> {
        Some(&self.module)
    }

    fn resident_blocks(&self, call: &Call) -> Result<u32> {
        let _current = self.context.enter()?;
        let (threads, shared_bytes) = (triple(call.grid.threads).into(), call.grid.shared_bytes as usize);
        let each = self.function(call)?.max_active_blocks_per_multiprocessor(threads, shared_bytes);
        Ok(each.map_err(|error| sys::from_cust("working out occupancy", error))? * self.multiprocessors)
    }

    unsafe fn launch(&self, queue: &dyn Queue, calls: &[Call]) -> Result<()> {
        let Some((call, rest)) = calls.split_first() else { return Ok(()) };
        let _current = self.context.enter()?;
        // Loading an entry can take a while or fail, which must not happen between a kernel and its drain.
        rest.iter().try_for_each(|later| self.function(later).map(drop))?;
        let (stream, function, grid) = (CudaQueue::of(queue).stream, self.function(call)?, call.grid);
        // SAFETY: the caller's promise.
        unsafe {
            if call.cooperative {
                stream.launch_cooperative(&function, grid, call.params)?;
            } else {
                let (blocks, threads) = (triple(grid.blocks), triple(grid.threads));
                let launched =
                    stream.as_cust().launch(&function, blocks, threads, grid.shared_bytes, call.params);
                launched.map_err(|error| refusal(call, error))?;
            }
            self.launch(queue, rest)
        }
    }
}

fn triple(dim: Dim3) -> (u32, u32, u32) {
    (dim.x, dim.y, dim.z)
}

/// Only the driver knows a kernel's registers and static shared memory.
fn refusal(call: &Call, error: CudaError) -> Error {
    let cause = match error {
        CudaError::LaunchOutOfResources => LaunchError::TooManyRegisters,
        CudaError::InvalidValue if call.native.is_some() && call.grid.shared_bytes > 0 => {
            LaunchError::TooMuchSharedMemory
        }
        other => return sys::from_cust("launching a kernel", other),
    };
    Error::Configuration { kernel: call.name().into(), grid: call.grid, cause }
}
