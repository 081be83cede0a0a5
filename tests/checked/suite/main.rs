//! Planted faults, and what the CPU devices say of them.
//!
//! Each kernel has its fault unless `bed.is_sound`. The lines that the report must name end in `// !`.

/// A test that the checker finds the fault in `$kernel` and passes its twin. `$helper`s are the other functions with
/// marked lines, and the report must have each of the `$words`.
macro_rules! planted {
    ($file:literal; $($kernel:ident $(+ $helper:ident)*, $blocks:literal x $threads:literal: $cause:ident, $($words:literal),+;)*) => {
        mod finds {
            $(#[test]
            fn $kernel() {
                let marked = crate::marked_lines(include_str!($file), &[stringify!($kernel) $(, stringify!($helper))*]);
                for fault in crate::faults::<super::$kernel>(dynpar::Grid::new($blocks, $threads)) {
                    assert!(matches!(fault.cause, dynpar::FaultCause::$cause { .. }), "{fault}");
                    crate::assert_names(&fault, $file, &marked, &[$($words),+]);
                }
            })*
        }
    };
}

mod blocks;
mod endings;
mod forks;
mod launches;
mod levels;
mod loops;
mod steps;

use std::collections::BTreeSet;

use dynpar::{Device, Error, Fault, FaultCause, HostKernel, Image, Limits, Report, Result};
use dynpar_device::prelude::*;

/// What every kernel here gets.
#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
struct Bed {
    /// Zeros, more than `len` of them.
    data: SliceMut<u32>,
    list: Worklist<u32>,
    later: Worklist<u32>,
    /// The length of a loop.
    len: u32,
    is_sound: bool,
}

impl Bed {
    fn bump(self, at: u32) -> u32 {
        self.data.at(at).fetch_add(1, Ordering::Relaxed)
    }
}

fn run<K: HostKernel<Args = (Bed,)>>(
    gpu: &Device,
    grid: Grid,
    (len, budget): (u32, u32),
    is_sound: bool,
) -> Result<Report> {
    let (mut data, list, later) = (gpu.zeros(4096)?, gpu.worklist(4096)?, gpu.worklist(4096)?);
    let bed = Bed { data: data.as_slice_mut(), list: list.view(), later: later.view(), len, is_sound };
    let module = gpu.load(&Image::cpu_only())?.with_limits(Limits::new().budget(budget))?;
    module.launch::<K>(grid.with_shared_bytes(16), (bed,))?.wait()
}

/// The fault with a range that stays on its thread and with one that does not, and where launches wait in the queue.
fn faults<K: HostKernel<Args = (Bed,)>>(grid: Grid) -> [Fault; 3] {
    let gpu = Device::cpu_checked();
    [(2, 960), (2000, 960), (40, 2)].map(|setting| {
        let result = run::<K>(&gpu, grid, setting, false);
        run::<K>(&gpu, grid, setting, true)
            .unwrap_or_else(|error| panic!("the sound twin, with {setting:?}: {error}"));
        match result {
            Err(Error::Fault(fault)) => *fault,
            other => panic!("with {setting:?}: {other:?}"),
        }
    })
}

fn marked_lines(source: &str, functions: &[&str]) -> BTreeSet<u32> {
    let lines_of = |name| {
        let lines =
            (1..).zip(source.lines()).skip_while(move |(_, line)| !line.contains(&format!("fn {name}(")));
        lines.take_while(|(_, line)| *line != "}").filter(|(_, line)| line.ends_with("// !"))
    };
    functions.iter().flat_map(lines_of).map(|(number, _)| number).collect()
}

#[track_caller]
fn assert_names(fault: &Fault, file: &str, lines: &BTreeSet<u32>, words: &[&str]) {
    let places = match &fault.cause {
        FaultCause::Race(race) => race.places.to_vec(),
        FaultCause::UnwrittenShared { place, .. }
        | FaultCause::InBody { place, .. }
        | FaultCause::MissingThreads { place, .. } => vec![(**place).clone()],
        _ => Vec::new(),
    };
    let message = fault.to_string();
    assert_eq!(&BTreeSet::from_iter(places.iter().map(|place| place.line)), lines, "{message}");
    assert!(lines.iter().all(|line| message.contains(&format!("{file}:{line},"))), "{message}");
    words.iter().for_each(|words| assert!(message.contains(words), "{words:?} is not in: {message}"));
}
