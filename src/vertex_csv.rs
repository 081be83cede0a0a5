//! Writes a value for each vertex of a graph, under the input's own ids.

use std::fmt::Debug;
use std::io::{self, Write};

use crate::input::Graph;

/// Writes CSV: each vertex's id and its value, which is empty where it has none.
pub(crate) fn write<T: Debug>(
    out: &mut dyn Write,
    graph: &Graph,
    heading: &str,
    values: impl Iterator<Item = Option<T>>,
) -> io::Result<()> {
    writeln!(out, "vertex,{heading}")?;
    (0..).zip(values).try_for_each(|(vertex, value)| {
        let mut id = graph.id(vertex).to_string();
        if !id.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)) {
            id = format!("\"{}\"", id.replace('"', "\"\""));
        }
        match value {
            Some(value) => writeln!(out, "{id},{value:?}"),
            None => writeln!(out, "{id},"),
        }
    })
}
