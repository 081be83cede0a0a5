//! The launch tree, with the time of each grid.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::io::{self, Write};
use std::time::Duration;

use dynpar_device::abi::TraceEvent;
use serde_json::{Value, json};

use crate::failure::dim;
use crate::{Dim3, StreamKind};

/// Every grid of a [`traced`](crate::Launcher::traced) launch.
#[derive(Clone, Debug)]
pub struct Trace {
    grids: Vec<TracedGrid>,
    dropped: u64,
}

/// One grid in a [`Trace`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TracedGrid {
    /// Unique in the trace.
    pub id: u32,
    /// The `id` of the grid that launched it; none for the host's grid.
    pub parent: Option<u32>,
    /// The kernel's name, with its module's.
    pub kernel: String,
    /// Its nesting depth.
    pub depth: u32,
    /// The stream that it was launched into.
    pub stream: StreamKind,
    /// Its blocks.
    pub blocks: Dim3,
    /// The threads of each.
    pub threads: Dim3,
    /// When its first thread began, counted from the start of the trace.
    pub start: Duration,
    /// When its last thread returned. Its children may run on.
    pub end: Duration,
}

impl Trace {
    pub(crate) fn new(events: &[TraceEvent], dropped: u64, name_at: impl Fn(u64) -> String) -> Self {
        let origin = events.iter().map(|event| event.start_ns).filter(|&ns| ns > 0).min().unwrap_or(0);
        let since_origin = |ns: u64| Duration::from_nanos(ns.saturating_sub(origin));
        let grid = |event: &TraceEvent| TracedGrid {
            id: event.id,
            parent: (event.parent != event.id).then_some(event.parent),
            kernel: name_at(event.kernel),
            depth: event.depth,
            stream: StreamKind::from_code(event.stream),
            blocks: dim(event.grid),
            threads: dim(event.block),
            start: since_origin(event.start_ns),
            end: since_origin(event.end_ns.max(event.start_ns)),
        };
        let mut grids: Vec<_> = events.iter().map(grid).collect();
        grids.sort_by_key(|grid| (grid.start, grid.parent.is_some(), grid.id));
        Self { grids, dropped }
    }

    /// The grids, in the order in which they started.
    pub fn grids(&self) -> &[TracedGrid] {
        &self.grids
    }

    /// How many more ran than the [capacity](crate::Launcher::trace_capacity) had room for.
    pub fn dropped(&self) -> u64 {
        self.dropped
    }

    /// Writes it in Chrome's trace format, which Perfetto opens. Each depth is a group of rows, and
    /// an arrow leads from each parent to its children.
    pub fn write_chrome_json(&self, writer: impl Write) -> io::Result<()> {
        let mut writer = io::BufWriter::new(writer);
        writer.write_all(b"{\"displayTimeUnit\":\"ns\",\"traceEvents\":[")?;
        let mut separator = "";
        let mut emit = |event: Value| write!(writer, "{}\n{event}", std::mem::replace(&mut separator, ","));
        let micros = |time: Duration| time.as_nanos() as f64 / 1e3;

        let mut rows = HashMap::<u32, Rows>::new();
        let mut places = HashMap::new();
        for grid in &self.grids {
            let (id, pid, ts) = (grid.id, u64::from(grid.depth) + 1, micros(grid.start));
            if !rows.contains_key(&grid.depth) {
                let name = format!("depth {}", grid.depth);
                emit(json!({ "ph": "M", "name": "process_name", "pid": pid, "args": { "name": name } }))?;
            }
            let tid = rows.entry(grid.depth).or_default().place(grid);
            places.insert(id, (pid, tid, ts));
            let (blocks, threads) = (<[u32; 3]>::from(grid.blocks), <[u32; 3]>::from(grid.threads));
            emit(json!({
                "ph": "X", "name": grid.kernel, "cat": "grid", "pid": pid, "tid": tid, "ts": ts,
                "dur": micros(grid.end - grid.start),
                "args": {
                    "id": id, "parent": grid.parent, "stream": grid.stream.to_string(),
                    "blocks": blocks, "threads": threads,
                },
            }))?;
            if let Some(&from) = grid.parent.and_then(|parent| places.get(&parent)) {
                for (phase, (pid, tid, ts)) in [("s", from), ("f", (pid, tid, ts))] {
                    emit(json!({
                        "ph": phase, "bp": "e", "name": "launch", "cat": "launch", "id": id,
                        "pid": pid, "tid": tid, "ts": ts,
                    }))?;
                }
            }
        }
        writer.write_all(b"\n]}\n")?;
        writer.flush()
    }
}

/// The rows of one depth, by when each is free again. Slices in one row must not overlap.
#[derive(Default)]
struct Rows(BinaryHeap<Reverse<(Duration, usize)>>);

impl Rows {
    fn place(&mut self, grid: &TracedGrid) -> usize {
        let is_free = self.0.peek().is_some_and(|&Reverse((free, _))| free < grid.start);
        let reused = if is_free { self.0.pop() } else { None };
        let row = reused.map_or(self.0.len() + 1, |Reverse((_, row))| row);
        self.0.push(Reverse((grid.end, row)));
        row
    }
}

#[cfg(test)]
mod tests {
    use bytemuck::Zeroable;

    use super::*;

    #[test]
    fn the_json_escapes_names_and_parts_overlapping_grids() {
        let event = |id, start_ns, end_ns| TraceEvent {
            id,
            depth: id.min(1),
            start_ns,
            end_ns,
            ..TraceEvent::zeroed()
        };
        let events = [event(2, 3000, 5000), event(0, 1000, 2000), event(1, 2000, 4000), event(3, 4500, 0)];
        let mut text = Vec::new();
        Trace::new(&events, 0, |_| "a\"b\\".into()).write_chrome_json(&mut text).unwrap();

        let json: Value = serde_json::from_slice(&text).unwrap();
        let phase =
            |phase| json["traceEvents"].as_array().unwrap().iter().filter(move |event| event["ph"] == phase);
        let slices: Vec<_> = phase("X").map(|x| json!([x["pid"], x["tid"], x["ts"], x["dur"]])).collect();
        assert_eq!(
            json!(slices),
            json!([[1, 1, 0.0, 1.0], [2, 1, 1.0, 2.0], [2, 2, 2.0, 2.0], [2, 1, 3.5, 0.0]])
        );
        assert!(phase("X").all(|slice| slice["name"] == "a\"b\\"));
        assert_eq!((phase("s").count(), phase("f").count()), (3, 3));
    }
}
