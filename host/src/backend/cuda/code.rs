//! Loading a module, and launching its entries.

use std::sync::Arc;

use dynpar_device::Grid;
use dynpar_device::abi::marker;
use dynpar_toolkit::ptx::avoid_ptxas_faults;
use dynpar_toolkit::stack::kernel_stacks;

use super::entries::{Entries, Entry};
use super::queue::CudaQueue;
use super::route::{self, Target};
use super::suspects;
use super::sys::{self, Attribute, Module, Primary};
use crate::backend::{Call, Code, Queue, QueueKind, Reach, Source, StackNeed};
use crate::{DeviceInfo, Error, Result, Route};

pub(super) struct CudaCode {
    context: Primary,
    module: Module,
    entries: Entries,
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
            let (module, multiprocessors) = (Module::load(context, cubin)?, info.multiprocessors);
            let entries =
                Entries::new(source.image.map_or(&[], |image| image.built.kernels), kernel_stacks(cubin));
            Ok(Self { context, module, entries, architecture, route, multiprocessors })
        };

        if let Some((architecture, cubin)) = route::cubin(source, target)? {
            match load(cubin, architecture, Route::Cubin) {
                // The driver may still be able to link the PTX, and if not, linking finds out why.
                Err(Error::Driver { .. })
                    if source.route == Route::Auto && route::ptx(source, target).is_ok() => {}
                loaded => return loaded.map_err(|error| route::blame_version(error, source.archive, target)),
            }
        }
        // The builder has done the same to the image's PTX.
        let foreign: Vec<_> = source.foreign_ptx.iter().copied().map(avoid_ptxas_faults).collect();
        let foreign_ptx = &foreign.iter().map(String::as_str).collect::<Vec<_>>();
        let (architecture, inputs) = route::ptx(Source { foreign_ptx, ..source }, target)?;
        route::check_archive(source.archive, target)?;
        sys::link(&inputs, source.archive)
            .and_then(|cubin| load(&cubin, architecture, Route::Link))
            .map_err(|error| route::blame_version(error, source.archive, target))
    }

    fn entry(&self, call: &Call) -> Result<Arc<Entry>> {
        // SAFETY: it is always this module, and no entry leaves this type.
        unsafe { self.entries.get(&self.module, call) }
    }
}

impl Code for CudaCode {
    fn architecture(&self) -> Option<u32> {
        Some(self.architecture)
    }

    fn route(&self) -> Option<Route> {
        Some(self.route)
    }

    fn as_cust(&self) -> Option<&cust::module::Module> {
        Some(self.module.as_cust())
    }

    fn reach(&self, call: &Call) -> Result<Reach> {
        Ok(self.entry(call)?.reach)
    }

    fn stack_need(&self) -> StackNeed {
        let stacks = self.entries.stacks.iter().filter(|stack| !stack.is_automatic);
        stacks.fold(StackNeed::default(), |most, stack| StackNeed {
            least: most.least.max(stack.least),
            allowed: most.allowed.max(stack.allowed),
        })
    }

    unsafe fn free_heap(&self) {
        let (symbol, grid) = (marker::FREE_HEAP, Grid::new(1, 256));
        let call = Call { symbol, native: None, grid, params: &[], param_bytes: 0, cooperative: false };
        // A module that never allocates has no such entry, and a lost context no heap.
        _ = CudaQueue::new(self.context, QueueKind::Service, None).and_then(|queue| {
            // SAFETY: the entry takes nothing, and the caller vouches for the rest.
            unsafe { self.launch(&queue, &[call]) }.and_then(|()| queue.synchronize())
        });
    }

    fn allow_large_shared(&self, call: &Call) -> Result<u32> {
        let _current = self.context.enter()?;
        let entry = self.entry(call)?;
        if let Some(&bytes) = entry.large_shared.get() {
            return Ok(bytes);
        }
        let all = self.context.attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
        let bytes = entry.function.allow_shared(all)?;
        Ok(*entry.large_shared.get_or_init(|| bytes))
    }

    fn resident_blocks(&self, call: &Call) -> Result<u32> {
        let _current = self.context.enter()?;
        Ok(self.entry(call)?.function.blocks_per_multiprocessor(call.grid)? * self.multiprocessors)
    }

    unsafe fn launch(&self, queue: &dyn Queue, calls: &[Call]) -> Result<()> {
        let Some(call) = calls.first() else { return Ok(()) };
        let (_current, queue) = (self.context.enter()?, CudaQueue::of(queue));
        // Loading an entry can take a while or fail, which must not happen between a kernel and its drain.
        let drain =
            calls.get(1).map(|drain| self.entry(drain).map(|entry| (entry.function, drain))).transpose()?;
        let (entry, stream) = (self.entry(call)?, queue.stream()?);
        entry.suspicion.iter().for_each(|suspicion| suspects::add(stream.raw(), suspicion));
        // SAFETY: the caller's promise.
        unsafe {
            entry.function.launch(stream, call)?;
            drain.map_or(Ok(()), |(function, drain)| queue.drain(|stream| function.launch(stream, drain)))
        }
    }
}
