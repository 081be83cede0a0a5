//! Edge lists, from SNAP's to a spreadsheet's: a source, a target and perhaps a weight a line.

use super::direction::Column;
use super::{Declared, Values};
use crate::entries::Sparse;
use crate::error::{Problem, shown};
use crate::ids::{self, Id};
use crate::limits;
use crate::numbering::{Coded, Numbering};
use crate::text::fields::{self, Separator};
use crate::text::{Lines, Role, Table, Text, number};

#[rustfmt::skip]
const SOURCE: Role = Role(&[
    "source", "src", "from", "origin", "start", "node1", "vertex1", "id1", "nodea", "parent",
    "sender", "follower", "u",
]);
#[rustfmt::skip]
const TARGET: Role = Role(&[
    "target", "dst", "to", "dest", "destination", "end", "node2", "vertex2", "id2", "nodeb",
    "child", "receiver", "recipient", "followee", "v",
]);
#[rustfmt::skip]
const WEIGHT: Role = Role(&[
    "weight", "weights", "edgeweight", "w", "cost", "distance", "dist", "length", "value",
]);
/// A column of numbers that is no weight, though it is the only one left.
const TIMESTAMP: Role = Role(&["timestamp", "date", "year", "ts"]);

struct Layout<'v> {
    table: Table,
    /// The columns of the source and the target.
    ends: [usize; 2],
    /// The column of the weight, if there is one and it is wanted.
    weight: Option<usize>,
    values: Values<'v>,
    direction: Option<Column>,
    /// Whether to take each edge both ways, whatever that column says.
    all_both_ways: bool,
    /// Whether a source, and a target, may be any text. Otherwise, a name is a mistake.
    named: [bool; 2],
}

pub(super) fn read(text: Text, values: Values, named: bool, all_both_ways: bool) -> Result<Sparse, Problem> {
    let table = Table::sniff(&text, &[SOURCE, TARGET], named)?;
    let first_line = table.first_line;
    let declared = declared_edges(&text, first_line);
    let mut numbering = Numbering::default();
    let mut last_line = text.head().count() as u64;
    let mut settled = false;
    if !table.is_empty() {
        let layout = Layout::new(&text, table, values, named, all_both_ways).map_err(|p| p.at(first_line))?;
        settled = layout.direction.is_some();
        let parse = |numbering: &Numbering, lines: Lines<'_>| layout.parse(lines, numbering);
        last_line = text.fold(first_line, &mut numbering, parse, Numbering::add)?;
    }
    if let Some(declared) = declared {
        // Some SNAP files count an edge once and list it in both directions.
        let found = numbering.edge_count() as u64;
        declared.check(found.min(declared.count), last_line)?;
    }
    let (entries, ids) = numbering.finish();
    limits::check_sparse(ids.count(), entries.len() as u64, values.are_kept())?;
    Ok(Sparse { rows: ids.count() as u32, columns: ids.count() as u32, entries, ids, settled })
}

/// The count in SNAP's comment `# Nodes: 7115 Edges: 103689`.
fn declared_edges(text: &Text, first_line: u64) -> Option<Declared> {
    let mut top = text.head().take_while(|line| line.number < first_line);
    top.find_map(|line| {
        let words = fields::words(line.text.strip_prefix(b"#")?).take(5);
        match words.collect::<Vec<_>>()[..] {
            [b"Nodes:", _, b"Edges:", count] => {
                Some(Declared { count: number::whole(count)?, what: "edges", line: line.number })
            }
            _ => None,
        }
    })
}

impl<'v> Layout<'v> {
    fn new(
        text: &Text,
        table: Table,
        values: Values<'v>,
        named: bool,
        all_both_ways: bool,
    ) -> Result<Self, Problem> {
        let mut others = table.data_columns(2);
        let mut weight = table.named(WEIGHT);
        if others.len() > 2 {
            others.retain(|&at| Some(at) != weight && Some(at) != table.named(TIMESTAMP));
        }
        let ends = match (table.named(SOURCE), table.named(TARGET), &others[..]) {
            (Some(source), Some(target), _) | (_, _, &[source, target, ..]) => [source, target],
            _ => {
                return Err(Problem::new(
                    "an edge needs a source and a target",
                    "write one edge a line, or say what the file is with `--format`",
                ));
            }
        };
        let direction = Column::find(text, &table, ends);
        others.retain(|&at| !ends.contains(&at) && direction.is_none_or(|column| column.at != at));
        if !table.has_header() {
            weight = others.iter().copied().find(|&at| !table.wordy[at]);
        } else if weight.is_none() && values.are_kept() {
            others.retain(|&at| table.numeric[at]);
            if others.len() > 1 {
                return Err(Problem::new(
                    format!("any of {} columns could be the weights", others.len()),
                    "name one of them `weight` in the header",
                ));
            }
            weight = others.first().copied();
        }
        Ok(Self {
            ends,
            weight: weight.filter(|at| values.are_kept() && !ends.contains(at)),
            values,
            direction,
            all_both_ways,
            named: ends.map(|at| named || table.numeric.get(at) != Some(&true)),
            table,
        })
    }

    fn parse(&self, lines: Lines<'_>, numbering: &Numbering) -> Result<Coded, Problem> {
        let (mut ends, mut weights) = (Vec::new(), Vec::new());
        let (mut fields, mut respelled) = (Vec::new(), Vec::new());
        let may_be_plain = self.ends == [0, 1] && self.table.width <= 3 && self.direction.is_none();
        lines.parse_each(|line| {
            if may_be_plain && let Some((ids, weight)) = self.plain(line.text) {
                ends.push(ids);
                if self.weight.is_some() {
                    weights.extend(self.values.parse(weight, self.table.mark)?);
                }
                return Ok(());
            }
            if !self.table.row(line.text, &mut fields)? {
                return self.check_comment(line.text);
            }
            let ids = [self.id(&fields, 0)?, self.id(&fields, 1)?];
            let weight = self.weight.map_or(Ok(None), |at| self.values.parse(fields[at], self.table.mark))?;
            let is_two_way = match self.direction {
                Some(column) => column.is_two_way(&fields)? || self.all_both_ways,
                None => false,
            };
            let spellings = ids.map(|id| if let Id::Name(name) = id { ids::respell(name) } else { None });
            let spelled =
                |side: usize| spellings[side].as_ref().map_or(ids[side], |name| Id::Name(name.as_bytes()));
            for way in 0..if is_two_way && spelled(0) != spelled(1) { 2 } else { 1 } {
                for side in 0..2 {
                    respelled.extend(spellings[side ^ way].clone().map(|name| (ends.len(), side, name)));
                }
                ends.push([ids[way], ids[way ^ 1]]);
                weights.extend(weight);
            }
            Ok(())
        })?;
        for (edge, side, name) in &respelled {
            ends[*edge][*side] = Id::Name(name.as_bytes());
        }
        Ok(numbering.code(&ends, weights))
    }

    /// A short cut for the lines of which large files are made: two plain ids, perhaps a plain
    /// weight, and single separators. It agrees with the general way wherever it applies.
    #[inline]
    fn plain<'a>(&self, line: &'a [u8]) -> Option<([Id<'a>; 2], &'a [u8])> {
        let id = |text: &'a [u8]| match text {
            [b'0', b'0'..=b'9', ..] => None,
            _ => number::take_digits(text),
        };
        let after_separator = |text: &'a [u8]| match (self.table.separator, text) {
            (Separator::Blanks, [b' ' | b'\t', rest @ ..]) => Some(rest),
            (Separator::Byte(separator), [first, rest @ ..]) if *first == separator => Some(rest),
            _ => None,
        };
        let (source, rest) = id(line)?;
        let (target, mut rest) = id(after_separator(rest)?)?;
        let complete = if self.table.width == 2 {
            rest.is_empty()
        } else {
            rest = after_separator(rest)?;
            let is_plain = |byte: &u8| matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'-' | b'+');
            !rest.is_empty() && rest.iter().all(is_plain)
        };
        complete.then_some(([Id::Number(source), Id::Number(target)], rest))
    }

    fn id<'a>(&self, fields: &[&'a [u8]], side: usize) -> Result<Id<'a>, Problem> {
        let id = Id::parse(fields[self.ends[side]]);
        let Id::Name(name) = id else { return Ok(id) };
        let magnitude = name.strip_prefix(b"-").unwrap_or(name);
        let is_integer = !magnitude.is_empty() && magnitude.iter().all(u8::is_ascii_digit);
        if name.is_empty() {
            Err(Problem::new("a vertex id is missing", "fill it in, or delete the line"))
        } else if name.iter().any(|&b| b.is_ascii_control() && b != b'\t') {
            Err(Problem::new(
                format!("the id {} has a control character", shown(name)),
                "check that the file is text and is not damaged",
            ))
        } else if !self.named[side] && !is_integer {
            Err(Problem::new(
                format!("the id {} is not a whole number", shown(name)),
                "correct the line, or pass `--format named-edge-list` if the ids are names",
            ))
        } else {
            Ok(id)
        }
    }

    /// Among names, `#rust,#cuda` is as likely an edge as a comment.
    fn check_comment(&self, line: &[u8]) -> Result<(), Problem> {
        let mut fields = Vec::new();
        if self.named[0]
            && matches!(line, [b'#' | b'%', next, ..] if next.is_ascii_alphanumeric())
            && self.table.separator.split(line, &mut fields).is_ok()
            && fields.len() == self.table.width
        {
            return Err(Problem::new(
                format!("{} could be an edge or a comment", shown(line)),
                "put a name in quotes, or a space after a comment's mark",
            ));
        }
        Ok(())
    }
}
