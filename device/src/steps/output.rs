//! Steps that fill a buffer in order, with as many elements as they find.

use core::ops::Range;
#[cfg(not(target_arch = "nvptx64"))]
use core::panic::Location;

use bytemuck::Pod;

use super::{Steps, len_of, scan};
use crate::atomic::Ordering::Relaxed;
use crate::ranges::Each;
use crate::ranges::team::Loops;
use crate::reduction::Sum;
use crate::runtime::{self, context::outcome_word};
use crate::sharing::resident::Signature;
use crate::sharing::totals::Totals;
use crate::slice::SliceMut;
#[cfg(not(target_arch = "nvptx64"))]
use crate::sys::check;
use crate::sys::on_cpu;
use crate::thread;
use crate::tuning::{FAIR_QUARTERS, WIDENED_LEN};
use crate::warp::{self, FULL_MASK, WARP_SIZE};

impl Steps {
    /// Writes what `pick` gives for the indices of `range` to the start of `out`, in their order, and returns how many
    /// there are. `out` must not be a buffer that `pick` reads.
    ///
    /// If they do not fit, the run ends with this step, and the host's error gives their number.
    ///
    /// ```
    /// use dynpar_device::prelude::*;
    ///
    /// #[kernel]
    /// fn odd_ones(scope: Scope, numbers: Slice<u32>, out: SliceMut<u32>, count: SliceMut<u32>) {
    ///     scope.steps(move |all| {
    ///         let found = all.filter(0..numbers.len(), out, move |at| Some(numbers.get(at)).filter(|n| n % 2 == 1));
    ///         all.once(move || count.set(0, found));
    ///     });
    /// }
    ///
    /// let gpu = dynpar::Device::cpu();
    /// let (numbers, mut out, mut count) = (gpu.upload(&[9, 4, 7, 8])?, gpu.zeros::<u32>(3)?, gpu.zeros::<u32>(1)?);
    /// let module = gpu.load(&dynpar::Image::cpu_only())?;
    /// module.launch::<odd_ones>(Grid::new(1, 1), (&numbers, &mut out, &mut count))?.wait()?;
    /// assert_eq!((out.to_vec()?, count.read(0)?), (vec![9, 7, 0], 2));
    /// # Ok::<(), dynpar::Error>(())
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn filter<T: Pod>(
        self,
        range: Range<u32>,
        out: SliceMut<T>,
        pick: impl Fn(u32) -> Option<T> + Copy + Send + 'static,
    ) -> u32 {
        self.enter();
        on_cpu! {
            let (step, site) = (self.step(), Location::caller());
            let pick = move |index| step.begin(index, || pick(index));
        }
        let place = |_index, picked: Option<T>, at: u32| {
            on_cpu! {
                let _running = step.resume(_index);
                check::blame(site);
            }
            if let Some(element) = picked.filter(|_| at < out.len()) {
                out.set(at, element);
            }
        };
        let count = scan::run::<u32, Sum, _, _>(
            self.team,
            range,
            pick,
            None,
            |picked| picked.is_some().into(),
            place,
        );
        self.leave(self.require_room(count.into(), out.len()))
    }

    /// Writes `len(index)` elements for each index of `range` to the start of `out`, in their order, and returns how
    /// many there are. `out` must not be a buffer that the closures read.
    ///
    /// `elements(index, place)` hears where in `out` those of one index go, and gives the closure that makes the `nth`
    /// of them. The team shares that work evenly, however the lengths differ. If the elements do not fit, none is
    /// written, the run ends, and the host's error gives their number.
    ///
    /// ```
    /// use dynpar_device::prelude::*;
    ///
    /// /// Decodes pairs of a value and how often it repeats.
    /// #[kernel]
    /// fn decode(scope: Scope, runs: Slice<[u32; 2]>, out: SliceMut<u32>) {
    ///     scope.steps(move |all| {
    ///         all.flat_map(0..runs.len(), out, move |run| runs.get(run)[1], move |run, _| move |_| runs.get(run)[0]);
    ///     });
    /// }
    ///
    /// let gpu = dynpar::Device::cpu();
    /// let (runs, module) = (gpu.upload(&[[7, 2], [8, 0], [9, 3]])?, gpu.load(&dynpar::Image::cpu_only())?);
    /// let (mut small, mut out) = (gpu.zeros::<u32>(4)?, gpu.zeros::<u32>(5)?);
    /// let refused = module.launch::<decode>(Grid::new(1, 1), (&runs, &mut small))?.wait();
    /// assert!(matches!(refused, Err(dynpar::Error::OutputFull { needed: 5, .. })));
    /// module.launch::<decode>(Grid::new(1, 1), (&runs, &mut out))?.wait()?;
    /// assert_eq!(out.to_vec()?, [7, 7, 9, 9, 9]);
    /// # Ok::<(), dynpar::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// `len` runs twice for each index, and the step panics if the lengths add up differently the second time.
    #[inline(always)]
    #[track_caller]
    pub fn flat_map<T: Pod, E, F>(
        self,
        range: Range<u32>,
        out: SliceMut<T>,
        len: impl Fn(u32) -> u32 + Copy + Send + 'static,
        elements: E,
    ) -> u32
    where
        E: Fn(u32, Range<u32>) -> F + Copy + Send + 'static,
        F: Fn(u32) -> T + Copy + Send + 'static,
    {
        self.enter();
        // Both calls of `len` and that of `elements` are one strand.
        on_cpu! {
            let (step, site) = (self.step(), Location::caller());
            let len = move |index| step.begin(index, || len(index));
        }
        let (team, indices) = (self.team, len_of(&range));
        let signature = Signature::new::<E>(range.start, indices);
        // Each warp has a stretch of the indices, so one total for each says where all its elements go.
        let share = indices.div_ceil(team.warps());
        let skipped = team.warp().saturating_mul(share).min(indices);
        let [first, own] = warp::shuffle(FULL_MASK, [range.start + skipped, share.min(indices - skipped)], 0);
        let rows = || (0..own.div_ceil(WARP_SIZE)).map(|row| row * WARP_SIZE + warp::lane_id());
        let len_at = |nth: u32| if nth < own { len(first + nth) } else { 0 };

        let counted = warp::reduce(rows().map(|nth| u64::from(len_at(nth))).sum::<u64>(), Sum);
        let Totals { before, all } = team.combine::<u64, Sum>(signature, counted);
        let count = self.require_room(all, out.len());

        // SAFETY: `enter` has gathered the warp, whose lanes have the same rows. `E` settles the job's type.
        let mut loops = unsafe { Loops::new(team, self.scope, indices) };
        if 4 * counted * u64::from(team.warps()) <= FAIR_QUARTERS * all {
            loops.keep_all();
        }
        let pad = if all >= WIDENED_LEN * u64::from(indices) { WARP_SIZE - 1 } else { 0 };
        let mut next = before;
        for nth in rows() {
            let len = len_at(nth);
            let so_far = warp::inclusive_scan(u64::from(len), Sum);
            let start = ((next + so_far) as u32).wrapping_sub(len);
            next += warp::shuffle(FULL_MASK, so_far, WARP_SIZE - 1);
            if next > before + counted {
                break;
            }
            loops.run((nth < own).then(|| {
                on_cpu!(let _running = step.resume(first + nth););
                let element = elements(first + nth, start..start + len);
                let write = move |at: u32| {
                    if at.wrapping_sub(start) < len {
                        let element = element(at - start);
                        on_cpu!(check::blame(site););
                        out.set(at, element);
                    }
                };
                let pad = if len > 0 { pad } else { 0 };
                let (range, job) = (
                    start & !pad..(start + len).checked_next_multiple_of(pad + 1).unwrap_or(start + len),
                    Each(write),
                );
                on_cpu!(let job = crate::ranges::Watched::new(&range, job););
                (range, job)
            }));
        }
        if next != before + counted {
            runtime::fail(
                "the lengths of this `flat_map` changed during the step; they must not depend on what it writes",
            );
        }
        loops.finish(signature);
        self.leave(count)
    }

    /// Ends the run unless `needed` elements fit.
    #[inline(always)]
    fn require_room(self, needed: u64, capacity: u32) -> u32 {
        if needed > capacity.into() {
            if thread::thread_idx_x() == 0 {
                outcome_word!(output_needed).store(needed, Relaxed);
                outcome_word!(output_capacity).store(capacity.into(), Relaxed);
            }
            self.team.stop();
        }
        needed as u32
    }
}
