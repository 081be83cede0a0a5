//! What a case is given, and the checks that many cases make.

use std::fmt::{Debug, Display};
use std::ops::Deref;

use dynpar::{
    Backend, Buffer, Device, Error, FailedLaunch, Grid, HostKernel, Image, IntoArgs, KernelPanic, Limits,
    Module, Report, Result,
};

pub static KERNELS: Image = dynpar::include_kernels!("conformance-kernels");
pub static LINKED: Image = dynpar::include_kernels!("conformance-linked");

/// A device with [`KERNELS`] loaded.
pub struct Rig {
    pub module: Module,
}

impl Deref for Rig {
    type Target = Device;

    fn deref(&self) -> &Device {
        self.module.device()
    }
}

impl Rig {
    pub fn new(device: &Device) -> Result<Self> {
        Ok(Self { module: device.load(&KERNELS)? })
    }

    /// Launches `K` and waits.
    pub fn run<K: HostKernel>(&self, grid: Grid, args: impl IntoArgs<K::Args>) -> Result<Report> {
        self.module.launch::<K>(grid, args)?.wait()
    }

    /// The same device with other limits.
    pub fn with(&self, change: impl FnOnce(Limits) -> Limits) -> Self {
        Self {
            module: self.module.with_limits(change(self.module.limits())).expect("the limits are in range"),
        }
    }

    /// The same device with each budget in turn: the default, the least, and one with a spare slot.
    pub fn budgets(&self) -> impl Iterator<Item = Self> {
        [960, 2, 9].into_iter().map(|budget| {
            note(format_args!("budget {budget}"));
            self.with(|limits| limits.budget(budget))
        })
    }

    pub fn is_gpu(&self) -> bool {
        self.backend() == Backend::Cuda
    }

    /// Whether it is `Device::cpu`, which goes round the scheduler.
    pub fn is_quick(&self) -> bool {
        self.name() == Device::cpu().name()
    }

    /// Chooses by back end.
    pub fn size<T>(&self, cpu: T, gpu: T) -> T {
        if self.is_gpu() { gpu } else { cpu }
    }

    pub fn counters(&self, len: u32) -> Result<Buffer<u32>> {
        self.zeros(len as usize)
    }
}

/// One thread.
pub fn single() -> Grid {
    Grid::new(1, 1)
}

/// Says where a case has got to. It is shown if the case fails or hangs.
pub fn note(progress: impl Display) {
    println!("{progress}");
}

/// The same numbers for the same `nth`, with no pattern that a kernel could be right by.
pub fn scrambled(nth: u32) -> u32 {
    (u64::from(nth + 1)
        .wrapping_mul(0x9e37_79b9_7f4a_7c15)
        .rotate_left(29)
        .wrapping_mul(0xbf58_476d_1ce4_e5b9)
        >> 32) as u32
}

/// Names the first element that differs, where `assert_eq` would print them all.
#[track_caller]
pub fn assert_each<T: dynpar::Pod + PartialEq + Debug>(buffer: &Buffer<T>, expected: impl Fn(u32) -> T) {
    let found = buffer.to_vec().expect("the buffer can be read");
    let mut wrong = (0..).zip(&found).filter(|&(at, found)| *found != expected(at));
    if let Some((at, first)) = wrong.next() {
        let (wrong, len) = (1 + wrong.count(), found.len());
        panic!("element {at} is {first:?}, not {:?}; {wrong} of {len} are wrong", expected(at));
    }
}

#[track_caller]
pub fn assert_says(error: impl Display, parts: &[&str]) {
    let message = error.to_string();
    for part in parts {
        assert!(message.contains(part), "{part:?} is not in {message:?}");
    }
}

#[track_caller]
pub fn failed_launch(result: Result<Report>) -> FailedLaunch {
    match result {
        Err(Error::Launch(failure)) => *failure,
        other => panic!("expected a failed launch, got {other:?}"),
    }
}

#[track_caller]
pub fn kernel_panic(result: Result<Report>) -> KernelPanic {
    match result {
        Err(Error::Panic(panic)) => *panic,
        other => panic!("expected a panic, got {other:?}"),
    }
}

/// Checks that launches, the queue and its order work, as they must after any failure.
#[track_caller]
pub fn assert_still_works(rig: &Rig) {
    use conformance_kernels::launches::hand_down;

    let rig = rig.with(|limits| limits.budget(3).max_depth(8).max_tail_chain(8));
    let mut data = rig.counters(64).expect("a buffer fits");
    let report = rig.run::<hand_down>(Grid::new(1, 2), (&mut data, 1)).expect("the next launch works");
    assert_eq!(report.child_grids(), 8);
    assert_each(&data, |at| (at + 1) * 3 + 1);
}
