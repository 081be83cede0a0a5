//! A graph on the CPU: a list of work, which a replay adds to a queue piece by piece.

use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::backend::sweep::Sweep;
use crate::backend::{Call, Code, Executable, Native, Pattern, Queue};
use crate::runtime::lock;
use crate::{Error, Grid, Result};

type Step = Box<dyn Fn(&dyn Queue) -> Result<()> + Send>;

pub(crate) struct Tape {
    /// Any module of a CPU device runs any kernel.
    code: Arc<dyn Code>,
    steps: Mutex<Vec<Step>>,
}

/// A call, with a copy of its parameter.
struct Kept {
    native: Native,
    grid: Grid,
    param: Vec<MaybeUninit<u8>>,
    cooperative: bool,
}

impl Tape {
    pub fn new(code: impl Code + 'static) -> Self {
        Self { code: Arc::new(code), steps: Mutex::default() }
    }

    fn add(&self, step: impl Fn(&dyn Queue) -> Result<()> + Send + 'static) -> Result<()> {
        lock(&self.steps).push(Box::new(step));
        Ok(())
    }

    /// # Safety
    ///
    /// As for [`Code::launch`].
    pub unsafe fn add_launch(&self, calls: &[Call]) -> Result<()> {
        let keep = |call: &Call| {
            let native = call.native.ok_or(Error::NeedsGpu { what: "a launch by entry name" })?;
            let mut param = vec![MaybeUninit::uninit(); call.param_bytes];
            // SAFETY: a Rust kernel has one parameter of this size.
            unsafe { param.as_mut_ptr().copy_from(call.params[0].cast(), call.param_bytes) };
            Ok(Kept { native, grid: call.grid, param, cooperative: call.cooperative })
        };
        let (kept, code) = (calls.iter().map(keep).collect::<Result<Vec<_>>>()?, self.code.clone());
        self.add(move |queue| {
            let params: Vec<_> = kept.iter().map(|kept| [kept.param.as_ptr().cast_mut().cast()]).collect();
            let calls =
                kept.iter().zip(&params).map(|(&Kept { native, grid, ref param, cooperative }, params)| {
                    Call {
                        symbol: native.name,
                        native: Some(native),
                        grid,
                        params,
                        param_bytes: param.len(),
                        cooperative,
                    }
                });
            // SAFETY: the caller of `replay` vouches for the run.
            unsafe { code.launch(queue, &Vec::from_iter(calls)) }
        })
    }
}

impl Queue for Tape {
    fn seal(&self) -> Result<bool> {
        Ok(false)
    }

    fn synchronize(&self) -> Result<()> {
        Err(Error::OnlyRecorded)
    }

    fn is_done(&self) -> Result<bool> {
        Err(Error::OnlyRecorded)
    }

    fn follow(&self, _: &dyn Queue) -> Result<()> {
        Err(Error::NotRecordable { what: "a wait for another stream" })
    }

    fn stopwatch(&self) -> Result<Box<dyn FnOnce() -> Result<Duration> + '_>> {
        Err(Error::OnlyRecorded)
    }

    fn handle(&self) -> Option<usize> {
        None
    }

    fn finish(&self) -> Result<Box<dyn Executable>> {
        Ok(Box::new(std::mem::take(&mut *lock(&self.steps))))
    }

    unsafe fn write(&self, _: u64, _: &[u8]) -> Result<()> {
        Err(Error::NotRecordable { what: "a copy from memory that is not pinned" })
    }

    unsafe fn read(&self, _: u64, _: &mut [u8]) -> Result<()> {
        Err(Error::OnlyRecorded)
    }

    unsafe fn copy(&self, target: u64, source: u64, bytes: u64) -> Result<()> {
        // SAFETY: the caller of `replay` vouches for the ranges.
        self.add(move |queue| unsafe { queue.copy(target, source, bytes) })
    }

    unsafe fn fill(&self, target: u64, bytes: u64, pattern: Pattern) -> Result<()> {
        // SAFETY: as in `copy`.
        self.add(move |queue| unsafe { queue.fill(target, bytes, pattern) })
    }

    unsafe fn sweep(&self, sweep: Sweep) -> Result<()> {
        // SAFETY: as in `copy`.
        self.add(move |queue| unsafe { queue.sweep(sweep) })
    }
}

impl Executable for Vec<Step> {
    /// As on a GPU, the steps after a failed one still run.
    unsafe fn replay(&mut self, queue: &dyn Queue) -> Result<()> {
        let results: Vec<_> = self.iter().map(|step| step(queue)).collect();
        results.into_iter().collect()
    }
}
