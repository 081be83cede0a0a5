//! METIS: a header, then a line of neighbours for each vertex, which is empty if it has none.

use std::iter;

use foldhash::HashSet;

use super::{Declared, Use, Values, index};
use crate::entries::{Entries, Sparse};
use crate::error::{Problem, shown};
use crate::ids::Ids;
use crate::limits::{self, MAX_VERTICES};
use crate::text::number::{self, DecimalMark::Point};
use crate::text::{Line, Lines, Text, fields};

/// How many lines tell METIS from an edge list.
const SAMPLE_LINES: usize = 400;

/// How much a file looks like METIS, which has no mark of its own.
pub(super) enum Likeness {
    /// It does not start as METIS does.
    None,
    /// It starts as METIS does, but goes on as neither METIS nor an edge list.
    Damaged,
    /// It is valid METIS, but each line is as long as the header, as in an edge list.
    AlsoEdges,
    Clear,
}

struct Header {
    line: u64,
    vertices: u64,
    edges: u64,
    /// How many numbers, a vertex's size and weights, precede its neighbours.
    vertex_numbers: usize,
    edge_weights: bool,
}

/// The lines of some vertices.
#[derive(Default)]
struct Lists {
    /// Each line's number of neighbours, or `None` if it is blank.
    degrees: Vec<Option<u32>>,
    /// The neighbours and weights. The rows are not filled in.
    entries: Entries,
}

/// The first line that starts with a number.
fn first_line(text: &Text) -> Option<Line<'_>> {
    let starts = |line: &Line<'_>| fields::words(line.text).next().is_some_and(number::is_number);
    text.head().find(starts)
}

pub(super) fn likeness(text: &Text) -> Likeness {
    let Some((first, header)) = first_line(text).and_then(|l| Some((l, Header::parse(l)?))) else {
        return Likeness::None;
    };
    let mut below = text.head().skip(header.line as usize);
    let lines: Vec<_> = below.by_ref().take(SAMPLE_LINES).collect();
    let is_all = text.is_all_head() && below.next().is_none();
    let width = |line: &Line<'_>| fields::words(line.text).count();
    let is_table = (lines.iter().map(width)).all(|words| words == 0 || words == width(&first));
    let (mut lists, values) = (Lists::default(), Values { used_as: Use::Ignored, rounded: &0.into() });
    let parsed = lines.iter().all(|line| header.parse_line(line.text, values, &mut lists).is_ok());
    let (listed, ends) = (lists.filled_lines(), lists.entries.columns.len() as u64);
    let sound = parsed
        && listed <= header.vertices
        && (is_all || listed > 0 || !is_table)
        && lists.is_symmetric_so_far(header.vertices, is_table);
    if parsed && is_all && header.counts_each(ends) && lists.vertex_lines(header.vertices) == header.vertices
    {
        return if is_table { Likeness::AlsoEdges } else { Likeness::Clear };
    }
    let adds_up = if is_all {
        header.has_all_edges(&lists.into_entries())
    } else {
        // Lines of one length, with no isolated vertex in sight, should go on like that.
        let expected = u128::from(header.vertices) * u128::from(ends);
        expected == 2 * u128::from(header.edges) * lists.degrees.len() as u128
    };
    let has_lines = listed > 0 || !lines.is_empty() && lines.len() as u64 == header.vertices;
    match (sound, is_table) {
        (true, false) if adds_up || !is_all => Likeness::Clear,
        (true, true) if adds_up && has_lines => Likeness::AlsoEdges,
        (false, true) => Likeness::None,
        _ => Likeness::Damaged,
    }
}

pub(super) fn read(text: Text, values: Values) -> Result<Sparse, Problem> {
    const FIX: &str = "start with `vertices edges [format [constraints]]`, or pass `--format`";
    let first = first_line(&text).ok_or_else(|| Problem::new("there is no METIS header", FIX).at(1))?;
    let header = Header::parse(first).ok_or_else(|| {
        let cause = format!("{} is not a METIS header", shown(first.text));
        Problem::new(cause, FIX).at(first.number)
    })?;
    let ends = header.edges.saturating_mul(2);
    limits::check_sparse(header.vertices, ends, values.are_kept())
        .map_err(|limit| Problem::from(limit).at(header.line))?;
    let mut lists = Lists::default();
    let last_line = text.fold(
        header.line + 1,
        &mut lists,
        |_, lines| header.parse_lines(lines, values),
        |lists, piece| {
            lists.degrees.extend(piece.degrees);
            lists.entries.columns.extend(piece.entries.columns);
            lists.entries.values.extend(piece.entries.values);
            let (lines, ends) = (lists.degrees.len(), lists.entries.columns.len());
            let sizes = limits::check_sparse(lines as u64, ends as u64, values.are_kept());
            Ok(sizes?)
        },
    )?;
    let declared = |count, what| Declared { count, what, line: header.line };
    let vertices = declared(header.vertices, "vertices");
    let lines = lists.vertex_lines(header.vertices);
    // An ordinary file that was cut in half has as many neighbours. But it lacks lines, and is symmetric so far.
    let is_one_way = header.counts_each(lists.entries.columns.len() as u64)
        && (lines == header.vertices
            || lines < header.vertices && !lists.is_symmetric_so_far(header.vertices, false));
    let entries = lists.into_entries();
    // Editors drop the empty lines of the last vertices, which is harmless if no edge is missing.
    if !is_one_way && (lines > header.vertices || !header.has_all_edges(&entries)) {
        let found = entries.len() as u64;
        vertices.check(lines, last_line)?;
        declared(ends, "neighbours (two for each edge)").check(found, last_line)?;
    }
    if !is_one_way {
        check_degrees(&entries, header.vertices)?;
    }
    Ok(Sparse {
        rows: header.vertices as u32,
        columns: header.vertices as u32,
        settled: !is_one_way || entries.is_symmetric(),
        entries,
        ids: Ids::Consecutive(1..header.vertices + 1),
    })
}

/// A line too many or too few shifts every later vertex, which no count shows but this one.
fn check_degrees(entries: &Entries, vertices: u64) -> Result<(), Problem> {
    let mut surplus = vec![0u32; vertices as usize];
    for (vertex, neighbour) in entries.positions() {
        surplus[vertex as usize] = surplus[vertex as usize].wrapping_add(1);
        surplus[neighbour as usize] = surplus[neighbour as usize].wrapping_sub(1);
    }
    match surplus.iter().position(|&surplus| surplus != 0) {
        None => Ok(()),
        Some(vertex) => Err(Problem::new(
            format!("vertex {} is not listed as often as it has neighbours", vertex + 1),
            "list each edge at both ends, and leave a line empty only for an isolated vertex",
        )),
    }
}

impl Header {
    fn parse(line: Line<'_>) -> Option<Self> {
        let numbers = fields::words(line.text).take(5).map(number::whole);
        let (vertices, edges, format, constraints) = match numbers.collect::<Option<Vec<_>>>()?[..] {
            [vertices, edges] => (vertices, edges, 0, 1),
            [vertices, edges, format] => (vertices, edges, format, 1),
            [vertices, edges, format, constraints] => (vertices, edges, format, constraints.max(1)),
            _ => return None,
        };
        if ![0, 1, 10, 11, 100, 101, 110, 111].contains(&format) {
            return None;
        }
        let vertex_numbers = (format / 100).checked_add(format / 10 % 10 * constraints)?;
        Some(Self {
            line: line.number,
            vertices,
            edges,
            vertex_numbers: vertex_numbers.try_into().ok()?,
            edge_weights: format % 10 == 1,
        })
    }

    /// Each edge is listed at both ends, but a self-loop may be listed once.
    fn has_all_edges(&self, entries: &Entries) -> bool {
        let (found, ends) = (entries.len() as u64, self.edges.saturating_mul(2));
        found == ends || found + entries.on_diagonal() as u64 == ends
    }

    /// The GAP suite lists each edge at its source only, and counts it once.
    fn counts_each(&self, neighbours: u64) -> bool {
        neighbours == self.edges && neighbours > 0
    }

    fn parse_lines(&self, lines: Lines<'_>, values: Values) -> Result<Lists, Problem> {
        let mut lists = Lists::default();
        lines.parse_each(|line| self.parse_line(line.text, values, &mut lists))?;
        Ok(lists)
    }

    fn parse_line(&self, line: &[u8], values: Values, lists: &mut Lists) -> Result<(), Problem> {
        const FIX: &str = "check that the file is complete and that the header's format is right";
        let mut words = fields::words(line).peekable();
        if words.peek().is_none() {
            if line.iter().all(|&byte| fields::is_filler(byte)) {
                lists.degrees.push(None);
            }
            return Ok(());
        }
        if !(0..self.vertex_numbers).all(|_| words.next().is_some_and(number::is_number)) {
            return Err(Problem::new("the vertex's size or weights are missing", FIX));
        }
        let (entries, vertices) = (&mut lists.entries, self.vertices.min(MAX_VERTICES) as u32);
        let before = entries.columns.len();
        while let Some(neighbour) = words.next() {
            entries.columns.push(index(neighbour, vertices, "neighbour")?);
            if self.edge_weights {
                let weight = words.next().ok_or_else(|| {
                    Problem::new(format!("the neighbour {} has no weight", shown(neighbour)), FIX)
                })?;
                entries.values.extend(values.parse(weight, Point)?);
            }
        }
        let degree = entries.columns.len() - before;
        lists.degrees.push(Some(degree as u32));
        Ok(())
    }
}

impl Lists {
    fn filled_lines(&self) -> u64 {
        self.degrees.iter().flatten().count() as u64
    }

    /// Drops the blank lines that cannot be vertices, and counts the lines that are left.
    fn vertex_lines(&mut self, vertices: u64) -> u64 {
        if self.filled_lines() >= vertices {
            self.degrees.retain(Option::is_some);
        }
        while self.degrees.len() as u64 > vertices && self.degrees.last() == Some(&None) {
            self.degrees.pop();
        }
        self.degrees.len() as u64
    }

    fn sources(&self) -> impl Iterator<Item = u32> {
        let lines = self.degrees.iter().zip(0..);
        lines.flat_map(|(degree, vertex)| iter::repeat_n(vertex, degree.unwrap_or(0) as usize))
    }

    /// Whether each edge between the vertices at hand is listed at both ends. A file that could be
    /// an edge list must be `strict` METIS as well, which has no self-loops and no repeats.
    fn is_symmetric_so_far(&mut self, vertices: u64, strict: bool) -> bool {
        let at_hand = self.vertex_lines(vertices) as u32;
        let edges = self.sources().zip(self.entries.columns.iter().copied());
        let edges: Vec<_> = edges.filter(|&(_, to)| to < at_hand).collect();
        let distinct: HashSet<_> = edges.iter().copied().collect();
        let is_simple = distinct.len() == edges.len() && edges.iter().all(|(from, to)| from != to);
        (is_simple || !strict) && edges.iter().all(|&(from, to)| distinct.contains(&(to, from)))
    }

    fn into_entries(self) -> Entries {
        Entries { rows: self.sources().collect(), ..self.entries }
    }
}
