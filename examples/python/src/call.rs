//! Launches on a framework's stream, with arrays that the framework owns.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError, RwLock, RwLockReadGuard};

use dynpar::{Device, Grid, HostKernel, IntoArgs, Launch, Module, Pod, Result, Slice, SliceMut, Stream};
use pyo3::exceptions::{PyMemoryError, PyRuntimeError};
use pyo3::prelude::*;

use crate::{KERNELS, LIMITS};

/// The address of an array's first element, and the number of its elements.
pub type Array = (u64, usize);

/// A GPU's ordinal and a `cudaStream_t`, or none for the CPU back end.
pub type Place = Option<(u32, usize)>;

pyo3::create_exception!(dynpar_sparse, DynparError, PyRuntimeError, "A kernel or the CUDA driver failed.");

/// The process that loaded the kernels. Neither CUDA nor the CPU back end's threads survive a fork.
static LOADER: OnceLock<u32> = OnceLock::new();

/// Each call holds a share. A look for earlier failures needs it all, or it could take that of a call that is waiting.
static CALLS: RwLock<()> = RwLock::new(());

/// Runs `work` while other Python threads go on, and turns its error into an exception.
pub fn run(py: Python, work: impl FnOnce() -> Result<()> + Send) -> PyResult<()> {
    if LOADER.get().is_some_and(|&loader| loader != std::process::id()) {
        return Err(DynparError::new_err(
            "this process is a fork of one that has used dynpar_sparse; start workers with the `spawn` method",
        ));
    }
    py.detach(work).map_err(|error| match error {
        dynpar::Error::OutOfMemory { .. } => PyMemoryError::new_err(error.to_string()),
        _ => DynparError::new_err(error.to_string()),
    })
}

/// The kernels on each device that has been used, by ordinal.
fn modules() -> MutexGuard<'static, BTreeMap<Option<u32>, Module>> {
    static MODULES: Mutex<BTreeMap<Option<u32>, Module>> = Mutex::new(BTreeMap::new());
    MODULES.lock().unwrap_or_else(PoisonError::into_inner)
}

fn module_on(ordinal: Option<u32>) -> Result<Module> {
    match modules().entry(ordinal) {
        Entry::Occupied(known) => Ok(known.get().clone()),
        Entry::Vacant(place) => {
            LOADER.get_or_init(std::process::id);
            let device = ordinal.map_or_else(|| Ok(Device::cpu()), Device::cuda_ordinal)?;
            Ok(place.insert(device.load(&KERNELS)?.with_limits(LIMITS)?).clone())
        }
    }
}

/// Waits for all calls so far, and raises `DynparError` if a kernel of theirs failed.
#[pyfunction]
pub fn synchronize(py: Python) -> PyResult<()> {
    run(py, || {
        let _alone = CALLS.write();
        let modules: Vec<_> = modules().values().cloned().collect();
        modules.iter().try_for_each(|module| module.device().synchronize())
    })
}

/// The launches of one call from Python.
pub struct Call {
    module: Module,
    /// None on the CPU back end.
    stream: Option<Stream>,
    launches: Vec<Launch>,
    /// Each gives an array back without waiting, where dropping its buffer would wait.
    returns: Vec<Box<dyn FnOnce()>>,
    _share: RwLockReadGuard<'static, ()>,
}

impl Call {
    /// Fails if an earlier launch on the device is known to have failed.
    ///
    /// # Safety
    ///
    /// The stream must be one of that GPU's and outlive the result. If it is capturing a graph, no two replays of
    /// that may run at once, and the arrays must be there for each.
    pub unsafe fn new(place: Place) -> Result<Self> {
        let module = module_on(place.map(|(ordinal, _)| ordinal))?;
        let device = module.device();
        if let Ok(_alone) = CALLS.try_write() {
            device.poll()?;
        }
        let _share = CALLS.read().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the caller's promise.
        let stream = place.map(|(_, handle)| unsafe { device.adopt_raw_stream(handle as _) }).transpose()?;
        Ok(Self { module, stream, launches: Vec::new(), returns: Vec::new(), _share })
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

    /// Has each loop run on the warp that finds it. That is slow for long ones, but fixes the order of a reduction.
    pub fn keep_loops_in_place(&mut self) -> Result<()> {
        self.module = self.module.with_limits(LIMITS.range_queue_bytes(0))?;
        Ok(())
    }

    /// Launches `K`, and on a GPU returns without waiting.
    pub fn launch<K: HostKernel>(&mut self, grid: Grid, args: impl IntoArgs<K::Args>) -> Result<()> {
        match &self.stream {
            Some(stream) => {
                self.launches.push(self.module.launcher().stream(stream).launch::<K>(grid, args)?)
            }
            None => _ = self.module.launch::<K>(grid, args)?.wait()?,
        }
        Ok(())
    }

    /// Waits for the launches, and gives the first failure. The stream must not be capturing a graph.
    pub fn wait(&mut self) -> Result<()> {
        let outcomes: Vec<_> = self.launches.drain(..).map(|launch| launch.wait().map(drop)).collect();
        outcomes.into_iter().collect()
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        self.returns.drain(..).for_each(|give_back| give_back());
    }
}
