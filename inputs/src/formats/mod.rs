//! The file formats of graphs and matrices, and how to tell them apart.

mod dimacs;
mod direction;
mod edge_list;
mod matrix_market;
mod metis;
mod values;

use std::path::Path;
use std::sync::atomic::AtomicU64;

use self::direction::Claims;
pub(crate) use self::values::Use;
use self::values::Values;
use crate::entries::{Entries, Sparse};
use crate::error::{Problem, shown};
use crate::text::{Line, Text, fields, number};

/// The format of a graph or matrix file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Format {
    /// Matrix Market, coordinate or array
    #[value(alias = "mtx", alias = "mm")]
    MatrixMarket,
    /// A source, a target and perhaps a weight on each line, as in SNAP and CSV files
    #[value(alias = "edges", alias = "snap", alias = "csv", alias = "tsv")]
    EdgeList,
    /// An edge list whose ids are names, even if most of them look like numbers
    NamedEdgeList,
    /// DIMACS, as in .gr files
    #[value(alias = "gr")]
    Dimacs,
    /// METIS adjacency lists, as in .graph files
    Metis,
}

/// Gives the entries, and how many of their values are whole numbers that were rounded. With `all_both_ways`, the
/// caller will mirror them unless they are settled.
pub(super) fn read(
    text: Text,
    path: &Path,
    format: Option<Format>,
    used_as: Use,
    all_both_ways: bool,
) -> Result<(Sparse, u64), Problem> {
    let (format, rounded) = (format.map_or_else(|| detect(&text, path), Ok)?, AtomicU64::new(0));
    let values = Values { used_as, rounded: &rounded };
    let claims =
        Claims::read(&text, if format == Format::Dimacs { dimacs::is_remark } else { fields::is_comment });
    let mut sparse = match format {
        Format::MatrixMarket => matrix_market::read(text, values),
        Format::EdgeList => edge_list::read(text, values, false, all_both_ways),
        Format::NamedEdgeList => edge_list::read(text, values, true, all_both_ways),
        Format::Dimacs => dimacs::read(text, values),
        Format::Metis => metis::read(text, values),
    }?;
    // A matrix is what its banner says, whatever graph it was made from.
    if (format, used_as) != (Format::MatrixMarket, Use::Finite) {
        claims.apply(&mut sparse, all_both_ways)?;
    }
    Ok((sparse, rounded.into_inner()))
}

/// Goes by the content, and by the file's name only where the content leaves a doubt.
fn detect(text: &Text, path: &Path) -> Result<Format, Problem> {
    if matrix_market::banner(text).is_some() {
        return Ok(Format::MatrixMarket);
    }
    if dimacs::problem_line(text).is_some() {
        return Ok(Format::Dimacs);
    }
    let Some(first) = text.head().find(|line| !fields::is_void(line.text)) else {
        return Ok(Format::EdgeList);
    };
    refuse_markup(first)?;
    let name = path.to_string_lossy().to_lowercase();
    let extension = name.trim_end_matches(".gz").rsplit_once('.');
    match (metis::likeness(text), extension.map(|parts| parts.1)) {
        (metis::Likeness::Clear, _) => Ok(Format::Metis),
        (metis::Likeness::Damaged | metis::Likeness::AlsoEdges, Some("graph" | "metis")) => Ok(Format::Metis),
        (_, Some("csv" | "tsv" | "el" | "edges" | "edgelist")) => Ok(Format::EdgeList),
        (metis::Likeness::AlsoEdges, _) => Err(Problem::new(
            "the file is valid both as METIS and as an edge list",
            "pass `--format metis` or `--format edge-list`",
        )
        .at(first.number)),
        // Without its banner, a matrix's size line would pass for an edge.
        (_, Some("mtx")) => Ok(Format::MatrixMarket),
        _ => Ok(Format::EdgeList),
    }
}

/// The words of a web page or of another graph format would pass for the names of vertices.
fn refuse_markup(first: Line<'_>) -> Result<(), Problem> {
    let line = first.text.trim_ascii();
    let line = line[..line.len().min(64)].to_ascii_lowercase();
    let starts = |marks: &[&str]| marks.iter().any(|mark| line.starts_with(mark.as_bytes()));
    let what = if starts(&["<!doctype", "<html", "<?xml", "<graphml", "<gexf"]) {
        "HTML or XML"
    } else if starts(&["{", "["]) {
        "JSON"
    } else if starts(&["digraph", "graph {", "graph [", "*vertices"]) {
        "DOT, GML or Pajek"
    } else if starts(&["version https://git-lfs"]) {
        "a Git LFS pointer"
    } else {
        return Ok(());
    };
    let fix = "use Matrix Market, an edge list, DIMACS or METIS, or say which it is with `--format`";
    Err(Problem::new(format!("the file looks like {what}"), fix).at(first.number))
}

/// The position, from 0, of an index that counts from 1 to `count`.
#[inline]
fn index(field: &[u8], count: u32, what: &str) -> Result<u32, Problem> {
    match number::whole(field) {
        Some(index) if (1..=u64::from(count)).contains(&index) => Ok(index as u32 - 1),
        _ => Err(Problem::new(
            format!("the {what} {} is not in 1 to {count}", shown(field)),
            "indices count from 1 up to the size in the header",
        )),
    }
}

/// Fills `found` with the words of `line`, which must have that many or none.
#[inline]
fn exact_words<'a>(line: &'a [u8], found: &mut [&'a [u8]], form: &str) -> Result<bool, Problem> {
    let mut count = 0;
    for word in fields::words(line) {
        if let Some(place) = found.get_mut(count) {
            *place = word;
        }
        count += 1;
    }
    if count != 0 && count != found.len() {
        return Err(Problem::new(
            format!("expected `{form}` and found {}", shown(line)),
            "check that the file is complete, and that numbers have a decimal point",
        ));
    }
    Ok(count != 0)
}

/// Reads the lines below a header with `parse`, which adds each line's entry, and checks their
/// number against the header's.
fn read_declared(
    text: Text,
    declared: Declared,
    parse: impl Fn(&[u8], &mut Entries) -> Result<(), Problem> + Sync,
) -> Result<Entries, Problem> {
    let mut entries = Entries::default();
    let last_line = text.fold(
        declared.line + 1,
        &mut entries,
        |_, lines| {
            let mut piece = Entries::default();
            lines.parse_each(|line| parse(line.text, &mut piece))?;
            Ok(piece)
        },
        |entries, piece| entries.append(&piece),
    )?;
    declared.check(entries.len() as u64, last_line)?;
    Ok(entries)
}

/// How many of something a header promises.
#[derive(Clone, Copy)]
struct Declared {
    count: u64,
    what: &'static str,
    line: u64,
}

impl Declared {
    fn check(self, found: u64, last_line: u64) -> Result<(), Problem> {
        let Self { count, what, line } = self;
        if found < count {
            let cause = format!(
                "the file is truncated: it ends after {found} of the {count} {what} \
                 that line {line} declares"
            );
            let fix = "download or copy it again, or correct that line";
            return Err(Problem::new(cause, fix).at(last_line));
        }
        if found > count {
            let cause = format!("this line declares {count} {what}, but the file has {found}");
            return Err(Problem::new(cause, "correct the count").at(line));
        }
        Ok(())
    }
}
