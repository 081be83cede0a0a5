//! One launch on a framework's stream, with arrays that the framework owns.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::{Mutex, MutexGuard, PoisonError};

use dynpar::{Device, Grid, HostKernel, IntoArgs, Module, Pod, Result, Slice, SliceMut, Stream};

use crate::{KERNELS, LIMITS};

/// The address of an array's first element, and the number of its elements.
pub type Array = (u64, usize);

/// A GPU's ordinal and a `cudaStream_t`, or none for the CPU back end.
pub type Place = Option<(u32, usize)>;

/// The kernels on each device that has been used, by ordinal.
fn modules() -> MutexGuard<'static, BTreeMap<Option<u32>, Module>> {
    static MODULES: Mutex<BTreeMap<Option<u32>, Module>> = Mutex::new(BTreeMap::new());
    MODULES.lock().unwrap_or_else(PoisonError::into_inner)
}

fn module_on(ordinal: Option<u32>) -> Result<Module> {
    match modules().entry(ordinal) {
        Entry::Occupied(known) => Ok(known.get().clone()),
        Entry::Vacant(place) => {
            let device = ordinal.map_or_else(|| Ok(Device::cpu()), Device::cuda_ordinal)?;
            Ok(place.insert(device.load(&KERNELS)?.with_limits(LIMITS)?).clone())
        }
    }
}

/// Waits for every launch, and reports the failures that nobody has heard of.
pub fn synchronize() -> Result<()> {
    let modules: Vec<_> = modules().values().cloned().collect();
    modules.iter().try_for_each(|module| module.device().synchronize())
}

/// A launch whose arguments are being gathered.
pub struct Call {
    module: Module,
    /// None on the CPU back end.
    stream: Option<Stream>,
    /// Each gives an array back without waiting, where dropping its buffer would wait.
    returns: Vec<Box<dyn FnOnce()>>,
}

impl Call {
    /// Fails if an earlier launch on the device is known to have failed.
    ///
    /// # Safety
    ///
    /// The stream must be one of that GPU's, outlive the result, and not be capturing a graph.
    pub unsafe fn new(place: Place) -> Result<Self> {
        let module = module_on(place.map(|(ordinal, _)| ordinal))?;
        let device = module.device();
        device.poll()?;
        // SAFETY: the caller's promise.
        let stream = place.map(|(_, handle)| unsafe { device.adopt_raw_stream(handle as _) }).transpose()?;
        Ok(Self { module, stream, returns: Vec::new() })
    }

    /// A view for the kernel to read.
    ///
    /// # Safety
    ///
    /// The array must hold `T`s on this call's device, and its owner must order all other use of it,
    /// freeing included, with this call's stream.
    pub unsafe fn read<T: Pod>(&mut self, array: Array) -> Result<Slice<T>> {
        // SAFETY: the caller's promise, and the memory is registered until the launch is made.
        unsafe { self.write(array).map(|view| Slice::from_raw_parts(view.as_ptr(), view.len())) }
    }

    /// A view for the kernel to read and write.
    ///
    /// # Safety
    ///
    /// As for [`read`](Self::read).
    pub unsafe fn write<T: Pod>(&mut self, (address, len): Array) -> Result<SliceMut<T>> {
        // SAFETY: the caller's promise.
        let mut buffer = unsafe { self.module.device().register::<T>(address, len) }?;
        let view = buffer.as_slice_mut();
        // SAFETY: the caller's promise.
        self.returns.push(Box::new(move || unsafe { buffer.detach() }));
        Ok(view)
    }

    /// Launches `K`, and on a GPU returns without waiting.
    pub fn launch<K: HostKernel>(self, grid: Grid, args: impl IntoArgs<K::Args>) -> Result<()> {
        match &self.stream {
            Some(stream) => self.module.launcher().stream(stream).launch::<K>(grid, args).map(drop),
            None => self.module.launch::<K>(grid, args)?.wait().map(drop),
        }
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        self.returns.drain(..).for_each(|give_back| give_back());
    }
}
