//! A scan in one pass over its input.
//!
//! In each round a warp holds some rows of 32 values in registers. It asks for the next round's values before it
//! waits for this round's totals, so that memory is never idle, and scans its own rows while those travel.

use core::ops::Range;

use super::{Steps, len_of};
use crate::reduction::Reducer;
use crate::sharing::resident::{Signature, Team};
use crate::sharing::totals::Relay;
use crate::sys::on_cpu;
use crate::tuning::SCAN_BYTES;
use crate::warp::{self, FULL_MASK, WARP_SIZE};

const MAX_ROWS: usize = 16;

/// Runs `$body` for each `$row` below `$rows`. An array stays in registers only if every index is a constant, and the
/// compiler does not unroll a long body by itself.
macro_rules! each_row {
    ($row:ident in $rows:expr => $body:expr) => {
        each_row!(@each $row, $rows, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    (@each $row:ident, $rows:expr, $body:expr, $($value:literal)*) => {{
        $(
            #[allow(unused_assignments, reason = "the last copy has no next one to read them")]
            if let Some($row) = Some($value).filter(|&row: &usize| row < $rows) {
                $body;
            }
        )*
    }};
}

/// Rust allows an attribute on a closure only where that is an argument.
#[inline(always)]
fn inlined<A, T, F: Fn(A) -> T>(closure: F) -> F {
    closure
}

impl Steps {
    /// Calls `emit(index, before)` for each index of `range`, where `before` combines `map` over all lower indices.
    /// Returns that of the whole range.
    ///
    /// `map` runs once for each index, and before that index's `emit`, so a scan may overwrite its input. It is in no
    /// order with the `emit` of any other. Floats are not added strictly from left to right.
    ///
    /// ```
    /// use dynpar_device::prelude::*;
    ///
    /// /// Turns the lengths of rows into their starts, and adds the last one's end.
    /// #[kernel]
    /// fn starts(scope: Scope, lens: Slice<u32>, out: SliceMut<u32>) {
    ///     scope.steps(move |all| {
    ///         let end = all.scan(0..lens.len(), move |row| lens.get(row), Sum, move |row, start| out.set(row, start));
    ///         all.once(move || out.set(lens.len(), end));
    ///     });
    /// }
    ///
    /// let gpu = dynpar::Device::cpu();
    /// let (lens, mut out) = (gpu.upload(&[3, 0, 4])?, gpu.zeros::<u32>(4)?);
    /// gpu.load(&dynpar::Image::cpu_only())?.launch::<starts>(Grid::new(1, 1), (&lens, &mut out))?.wait()?;
    /// assert_eq!(out.to_vec()?, [0, 3, 3, 7]);
    /// # Ok::<(), dynpar::Error>(())
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn scan<T, R: Reducer<T>>(
        self,
        range: Range<u32>,
        map: impl Fn(u32) -> T + Copy + Send + 'static,
        _: R,
        emit: impl Fn(u32, T) + Copy + Send + 'static,
    ) -> T {
        self.enter();
        on_cpu! {
            let step = self.step();
            let map = move |index| step.begin(index, || map(index));
            let emit = move |index, before| {
                let _running = step.resume(index);
                emit(index, before);
            };
        }
        let (map, emit) =
            (move |index| R::start(map(index)), move |index, _, before| emit(index, R::result(before)));
        self.leave(R::result(run::<T, R, _, _>(self.team, range, map, R::NOTHING, |total| total, emit)))
    }
}

/// Scans what `weigh` makes of each index's value. `emit` gets the index, the value and the total before it.
/// `absent` is a value that weighs nothing.
#[inline(always)]
#[track_caller]
pub fn run<T, R: Reducer<T>, V: Copy, M: Fn(u32) -> V + 'static>(
    team: Team,
    range: Range<u32>,
    map: M,
    absent: V,
    weigh: impl Fn(V) -> R::Total,
    emit: impl Fn(u32, V, R::Total),
) -> R::Total {
    let rows = (SCAN_BYTES / size_of::<V>().max(1)).clamp(1, MAX_ROWS);
    let (len, lane) = (len_of(&range), warp::lane_id());
    let signature = Signature::new::<M>(range.start, len);
    let mut relay = Relay::<T, R>::begin(team, signature);

    // A position counts from the range's start. `first` is that of the lane's value in the warp's first row.
    let (per_warp, index) =
        (rows as u32 * WARP_SIZE, |first: u32, row: usize| range.start + first + row as u32 * WARP_SIZE);
    let has = |first: u32, row: usize| row as u32 * WARP_SIZE < len.saturating_sub(first);
    let load = inlined(
        #[inline(always)]
        |first: u32| {
            let mut values = [absent; MAX_ROWS];
            if has(first, rows - 1) {
                each_row!(row in rows => values[row] = map(index(first, row)));
            } else {
                each_row!(row in rows - 1 => if has(first, row) {
                    values[row] = map(index(first, row));
                });
            }
            values
        },
    );
    let per_round = team.warps() * per_warp;
    let (mut first, mut left) = (team.warp() * per_warp + lane, len);
    let mut values = load(first);
    while left > 0 {
        let mut own = R::NOTHING;
        each_row!(row in rows => own = R::merge(own, weigh(values[row])));
        relay.send(warp::merge_totals(own, R::merge));
        let next = load(first.saturating_add(per_round));

        let (mut befores, mut carried) = ([R::NOTHING; MAX_ROWS], R::NOTHING);
        if warp::any(FULL_MASK, has(first, 0)) {
            each_row!(row in rows => {
                // Only the first lane carries the total of earlier rows. One shuffle gives it that of the next row, and
                // the others the total below them.
                let inclusive = warp::scan_totals::<T, R>(R::merge(carried, weigh(values[row])));
                let turned = warp::shuffle(FULL_MASK, inclusive, lane.wrapping_sub(1));
                (befores[row], carried) = if lane == 0 { (carried, turned) } else { (turned, R::NOTHING) };
            });
        }
        let before = relay.receive();
        let emit = inlined(
            #[inline(always)]
            |row: usize| emit(index(first, row), values[row], R::merge(before, befores[row])),
        );
        if has(first, rows - 1) {
            each_row!(row in rows => emit(row));
        } else {
            each_row!(row in rows - 1 => if has(first, row) {
                emit(row);
            });
        }
        (values, first, left) = (next, first.saturating_add(per_round), left.saturating_sub(per_round));
    }
    relay.end(signature)
}
