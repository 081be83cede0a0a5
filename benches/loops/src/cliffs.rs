//! Work that outgrows the range queue, the slots or a handful of call sites, beside work that does not.

use anyhow::Result;
use dynpar::{Buffer, Grid, Launch, Module};
use loop_cost_kernels::{children, last_row_long, rows_in_child, sites};

use crate::table::Target::AtMost;
use crate::{Timing, table, time};

const VALUE: f32 = 0.1;

/// One size of a case.
struct Side {
    timing: Timing,
    indices: u64,
    /// The largest relative error of a sum.
    error: f64,
}

/// `len` gives the length of each of `count` sums, given the number of the last.
fn compare(
    module: &Module,
    name: &str,
    counts: [u32; 2],
    len: impl Fn(u32, u32) -> u32,
    launch: impl Fn(u32, &mut Buffer<f32>) -> dynpar::Result<Launch>,
) -> Result<()> {
    let side = |count: u32| -> Result<Side> {
        let mut sums = module.device().zeros(count as usize)?;
        let timing = time(module.device(), || launch(count, &mut sums))?;
        let lens = (0..count).map(|nth| len(nth, count - 1));
        let error = |(len, sum): (u32, f32)| {
            let exact = f64::from(len) * f64::from(VALUE);
            (f64::from(sum) - exact).abs() / exact.max(f64::MIN_POSITIVE)
        };
        let error = lens.clone().zip(sums.to_vec()?).map(error).max_by(f64::total_cmp).unwrap_or_default();
        Ok(Side { timing, indices: lens.map(u64::from).sum(), error })
    };
    let (near, far) = (side(counts[0])?, side(counts[1])?);
    let each = |side: &Side| side.timing.micros / side.indices as f64;
    let name = format!("{name}, from {} to {}", counts[0], counts[1]);
    let from = table::both(&near.timing, &far.timing);
    table::row(&format!("{name}: time for each index"), &from, each(&far) / each(&near), AtMost(2.0));
    table::row(&format!("{name}: error in millionths"), "", 1e6 * near.error.max(far.error), AtMost(100.0));
    Ok(())
}

pub fn measure(module: &Module) -> Result<()> {
    let values = |len: u32| module.device().upload(&vec![VALUE; len as usize]);
    for (name, skips, len, all) in
        [("Rows of 1025", false, 1025, 100_000_000), ("Rows of 40", true, 40, 4_000_000)]
    {
        let values = values(all)?;
        let len_of = |row, last| match row {
            _ if skips && row % 32 == 0 => 0,
            _ if row == last => all,
            _ => len,
        };
        compare(module, name, [250_000, 300_000], len_of, |rows, sums| {
            module.launch::<last_row_long>(Grid::for_len(rows), (skips, len, &values, sums))
        })?;
    }
    // A warp that is not whole hands all its ranges to the queue, which holds fewer than 100,000 of these.
    for (len, in_child) in [(1025, false), (8192, false), (8192, true)] {
        let values = values(len)?;
        let name = format!("A full queue: rows of {len}{}", if in_child { " in a child grid" } else { "" });
        let len_of = |row: u32, _| if row.is_multiple_of(32) { 0 } else { len };
        compare(module, &name, [50_000, 100_000], len_of, |rows, sums| match in_child {
            true => module.launch::<rows_in_child>(Grid::new(1, 1), (true, len, &values, sums)),
            false => module.launch::<last_row_long>(Grid::for_len(rows), (true, len, &values, sums)),
        })?;
    }
    let million = values(1_000_000)?;
    compare(
        module,
        "Child grids",
        [400, 1000],
        |_, _| 1_000_000,
        |count, sums| module.launch::<children>(Grid::for_len(count), (&million, sums)),
    )?;
    let many = values(1 << 25)?;
    compare(
        module,
        "Call sites",
        [8, 9],
        |_, _| 1 << 25,
        |_, sums| module.launch::<sites>(Grid::new(1, 1), (&many, sums)),
    )
}
