//! What a demo prints: a line of JSON for each strategy, or a table of them all.

use std::time::Duration;

use dynpar::Device;
use serde_json::Value;

use super::{Results, Strategy, Tally};

/// What all the strategies of one demo have in common.
pub(super) struct Setting<'a> {
    pub device: &'a Device,
    pub input: String,
    pub input_bytes: u64,
    pub launches: Option<u32>,
    pub repeat: u32,
    pub is_checked: bool,
}

/// How one strategy did.
pub(super) struct Row {
    pub strategy: Strategy,
    pub median: Duration,
    pub tally: Tally,
    pub results: Results,
}

impl Row {
    fn median_ms(&self) -> f64 {
        self.median.as_nanos() as f64 / 1e6
    }
}

impl Setting<'_> {
    pub fn json(&self, row: &Row) -> String {
        let mut fields: Results = vec![
            ("backend", self.device.backend().to_string().into()),
            ("strategy", row.strategy.name().into()),
            ("median_ms", row.median_ms().into()),
            ("child_grids", row.tally.child_grids.into()),
        ];
        fields.extend(self.results(row));
        fields.extend([
            ("checked", self.is_checked.into()),
            ("device", self.device.name().into()),
            ("input", self.input.as_str().into()),
            ("input_bytes", self.input_bytes.into()),
            ("scheduler_allocated_bytes", row.tally.allocated_bytes.into()),
            ("scheduler_peak_bytes", row.tally.peak_bytes.into()),
        ]);
        // A map would sort the keys, and bury the four that matter most.
        let fields: Vec<_> = fields.iter().map(|(key, value)| format!("\"{key}\":{value}")).collect();
        format!("{{{}}}", fields.join(","))
    }

    /// Ratios are to the first row, which must exist.
    pub fn table(&self, rows: &[Row]) -> String {
        let cells: Vec<_> =
            rows.iter().map(|row| self.cells(row, (rows.len() > 1).then_some(&rows[0]))).collect();
        let (headings, _): (Vec<_>, Vec<_>) = cells[0].iter().cloned().unzip();
        let values = cells.into_iter().map(|cells| cells.into_iter().map(|(_, value)| value).collect());
        let lines: Vec<Vec<String>> = [headings].into_iter().chain(values).collect();
        let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);

        let runs =
            if self.repeat == 1 { "one run".into() } else { format!("median of {} runs", self.repeat) };
        let checked = if self.is_checked { "checked" } else { "not checked" };
        let mut table = format!("{} on {}: {runs}, {checked}", self.input, self.device.name());
        for line in &lines {
            table += &format!("\n{:<1$}", line[0], width(0));
            for (column, cell) in line.iter().enumerate().skip(1) {
                table += &format!("  {cell:>0$}", width(column));
            }
        }
        table
    }

    /// The heading and the text of each column.
    fn cells(&self, row: &Row, baseline: Option<&Row>) -> Vec<(String, String)> {
        let mut cells = vec![
            ("strategy".into(), row.strategy.to_string()),
            ("ms".into(), format!("{:.3}", row.median_ms())),
        ];
        cells.extend(baseline.map(|baseline| {
            let ratio = baseline.median_ms() / row.median_ms();
            let digits = if ratio < 0.1 { 4 } else { 2 };
            let text = if ratio.is_finite() { format!("{ratio:.digits$}x") } else { "-".into() };
            (format!("vs {}", baseline.strategy), text)
        }));
        cells.push(("child grids".into(), row.tally.child_grids.to_string()));
        cells.extend(self.results(row).map(|(key, value)| (key.into(), shown(&value))));
        cells
    }

    fn results(&self, row: &Row) -> impl Iterator<Item = (&'static str, Value)> {
        let each = |launches| ("us_per_launch", (row.median_ms() * 1e3 / f64::from(launches)).into());
        row.results.iter().cloned().chain(self.launches.map(each))
    }
}

/// The kernels work in f32, so a table shows no more digits than that has.
fn shown(value: &Value) -> String {
    match value.as_f64().filter(|_| value.is_f64()) {
        Some(number) if number == 0.0 || (1e-3..1e7).contains(&number.abs()) => (number as f32).to_string(),
        Some(number) => format!("{number:.7e}"),
        None if value.is_null() => "-".into(),
        None => value.as_str().map_or_else(|| value.to_string(), |text| text.escape_debug().to_string()),
    }
}
