//! Finds where a table's data starts, below any title and header.

use foldhash::HashSet;

use super::fields::is_cell_error;
use super::number::is_number;

/// How far down a header may stand where no numbers show where the data starts.
const TITLE_ROWS_AMONG_NAMES: usize = 12;

/// A line of a table, split.
pub(super) struct Row<'a> {
    pub line: u64,
    pub text: &'a [u8],
    pub fields: Vec<&'a [u8]>,
}

impl Row<'_> {
    fn filled(&self) -> impl Iterator<Item = &[u8]> {
        (self.fields.iter().copied()).filter(|field| !field.is_empty())
    }

    pub fn is_all_numbers(&self) -> bool {
        self.filled().all(is_number)
    }

    fn is_quoted(&self, field: &[u8]) -> bool {
        let start = field.as_ptr().addr().wrapping_sub(self.text.as_ptr().addr());
        self.text.get(..start).is_some_and(|before| before.ends_with(b"\""))
    }

    pub fn column_names(&self) -> Vec<String> {
        self.fields.iter().map(|field| column_name(field)).collect()
    }
}

/// R starts each row with its name, and gives that column no heading. This adds an empty one, which marks a column of
/// row numbers. Such a table has `columns` others at least, and R quotes its names but no number.
pub(super) fn head_row_names(rows: &mut [Row<'_>], columns: usize) {
    let width = rows.last().map_or(0, |row| row.fields.len());
    let first = rows.iter().position(|row| row.fields.len() == width).unwrap_or(0);
    let ([.., header], data) = rows.split_at_mut(first) else { return };
    let mut names = HashSet::default();
    let is_named = |row: &Row<'_>| {
        row.fields.split_first().is_some_and(|(name, cells)| {
            row.is_quoted(name)
                && names.insert(name.to_vec())
                && !cells.iter().any(|cell| row.is_quoted(cell) && is_number(cell))
        })
    };
    if header.fields.len() + 1 == width
        && header.fields.len() >= columns
        && header.fields.iter().all(|heading| header.is_quoted(heading) && !is_number(heading))
        && data.iter().all(is_named)
    {
        header.fields.insert(0, b"");
    }
}

/// The names that a header may give a column of some purpose, the best first.
#[derive(Clone, Copy)]
pub struct Role(pub &'static [&'static str]);

impl Role {
    pub(super) fn column(self, names: &[String]) -> Option<usize> {
        (self.0.iter()).find_map(|wanted| names.iter().position(|name| name == wanted))
    }

    pub(super) fn paired_columns(self, other: Self, names: &[String]) -> Option<[usize; 2]> {
        let mut pairs = Vec::new();
        for (at, name) in names.iter().enumerate() {
            let rests = self.0.iter().flat_map(|own| [name.split_once(own), name.rsplit_once(own)]).flatten();
            let partners = rests
                .flat_map(|(before, after)| other.0.iter().map(move |own| [before, own, after].concat()));
            pairs.extend(
                partners.filter_map(|partner| Some([at, names.iter().position(|name| *name == partner)?])),
            );
        }
        pairs.dedup();
        (pairs.len() == 1).then(|| pairs[0])
    }
}

/// A heading without its case, punctuation, unit and filler: `From Node ID` is `from`, and
/// `X (km)` is `x`.
fn column_name(field: &[u8]) -> String {
    let before_unit = field.iter().take_while(|&&b| b != b'(' && b != b'[');
    let mut name: String = before_unit
        .filter(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii())
        .map(|&byte| char::from(byte.to_ascii_lowercase()))
        .collect();
    for filler in ["id", "name", "node", "vertex"] {
        if name.len() > filler.len() && name.ends_with(filler) {
            name.truncate(name.len() - filler.len());
        }
    }
    name
}

/// What the first rows of a table have in common.
pub(super) struct Shape<'a> {
    pub rows: &'a [Row<'a>],
    /// The usual number of fields.
    pub width: usize,
    /// Which columns hold numbers.
    pub numeric: &'a [bool],
}

impl Shape<'_> {
    /// The position among the rows of the header, if there is one, and of the first data row.
    ///
    /// A row that may be damaged data counts as data, so that it is reported and not dropped.
    pub fn header_and_data(&self, roles: &[Role]) -> (Option<usize>, usize) {
        let by_numbers = self.first_row_of_numbers();
        // Below a row of numbers, a heading is a repeated or a stray one.
        let mut top = 0..by_numbers.unwrap_or(self.rows.len().min(TITLE_ROWS_AMONG_NAMES));
        let known = top.find_map(|at| Some((at, self.columns_of(at, roles)?)));
        match (known, by_numbers) {
            (Some((header, columns)), _) => {
                let below = self.rows.get(header + 1);
                let has_units = below.is_some_and(|row| self.is_units(row, &columns));
                (Some(header), header + 1 + usize::from(has_units))
            }
            (None, Some(data)) => {
                let fits = |&at: &usize| {
                    let row = &self.rows[at];
                    // pandas leaves the heading of its index column empty.
                    let headings = row.filled().count() + usize::from(matches!(row.fields[..], [b"", _]));
                    row.fields.len() == self.width && headings >= self.width.min(2)
                };
                ((0..data).find(|at| (*at..data).all(|at| fits(&at))), data)
            }
            (None, None) => (None, self.first_row_of_names()),
        }
    }

    /// The column of each role, if row `at` names them all and is not an edge such as `v1 v2`.
    fn columns_of(&self, at: usize, roles: &[Role]) -> Option<Vec<usize>> {
        let row = &self.rows[at];
        let names = row.column_names();
        let columns = roles.iter().map(|role| role.column(&names));
        let is_numeric = |pair: &[usize; 2]| pair.iter().all(|&at| self.numeric.get(at) == Some(&true));
        let paired = || Some(roles[0].paired_columns(*roles.get(1)?, &names).filter(is_numeric)?.to_vec());
        let columns: Vec<_> = columns.collect::<Option<_>>().or_else(paired)?;
        let is_id = columns.iter().any(|&c| self.recurs(at, row.fields[c]));
        // A title such as `Roads from Rome to Bari` or `Random numbers` has headings in it.
        let words = row.filled().count();
        let is_title = words > self.width || roles.len() == 1 && row.fields.len() < self.width;
        let follows_edges = !self.numeric.contains(&true) && (0..at).any(|at| self.names_vertex(at));
        let is_header = !is_id && !is_title && !follows_edges && !row.filled().any(is_number);
        is_header.then_some(columns)
    }

    /// Whether a field of row `at` turns up in another row of data.
    fn recurs(&self, at: usize, field: &[u8]) -> bool {
        self.rows.iter().any(|row| {
            row.fields.len() == self.width
                && row.fields != self.rows[at].fields
                && row.fields.contains(&field)
        })
    }

    fn names_vertex(&self, at: usize) -> bool {
        let mut ends = self.rows[at].filled().take(2);
        ends.any(|field| self.recurs(at, field))
    }

    /// Whether the row below a header is one of units, such as `-, -, km`.
    fn is_units(&self, row: &Row<'_>, role_columns: &[usize]) -> bool {
        let is_dash = |cell: &[u8]| matches!(cell, b"" | b"-");
        let is_unit = |cell: &[u8]| !is_damaged(cell) && !cell.iter().any(u8::is_ascii_digit);
        let has_no_name = role_columns
            .iter()
            .all(|&c| self.numeric.get(c) == Some(&true) || row.fields.get(c).is_some_and(|c| is_dash(c)));
        // A label beside no unit at all is a row whose number is missing.
        let has_unit = self.numeric_cells(row).any(|cell| !cell.is_empty()) || row.filled().all(is_dash);
        has_no_name && has_unit && row.filled().all(|cell| is_dash(cell) || is_unit(cell))
    }

    fn numeric_cells<'r>(&self, row: &'r Row<'_>) -> impl Iterator<Item = &'r [u8]> {
        let cells = row.fields.iter().zip(self.numeric);
        cells.filter_map(|(&cell, &numeric)| numeric.then_some(cell))
    }

    fn first_row_of_numbers(&self) -> Option<usize> {
        if !self.numeric.contains(&true) {
            return None;
        }
        let sound = self.rows.iter().position(|row| {
            row.is_all_numbers() || row.fields.len() == self.width && self.numeric_cells(row).all(is_number)
        })?;
        let damaged = self.rows[..sound].iter().rev().take_while(|row| {
            if row.fields.len() != self.width {
                // A row with a stray field, rather than a title such as `100 random numbers`.
                return row.fields.iter().take_while(|f| is_number(f)).count() >= 2;
            }
            let is_padded_title = self.width > 1 && row.filled().count() == 1;
            let mut cells = self.numeric_cells(row);
            if is_padded_title {
                row.filled().any(|cell| is_damaged(cell) && !cell.contains(&b' '))
            } else {
                // An empty first heading is that of the index column that pandas writes.
                cells.any(is_damaged) || self.numeric_cells(row).all(<[u8]>::is_empty)
            }
        });
        Some(sound - damaged.count())
    }

    /// With no numbers to go by, a title is a row of another shape that names no vertex.
    fn first_row_of_names(&self) -> usize {
        let is_data = |(at, row): (usize, &Row<'_>)| {
            row.fields.len() == self.width && row.filled().count() >= self.width.min(2)
                || self.names_vertex(at)
        };
        self.rows.iter().enumerate().position(is_data).unwrap_or(0)
    }
}

/// Whether a cell is a number, a mangled one, or a mark for a missing one, and so no heading.
fn is_damaged(cell: &[u8]) -> bool {
    let missing = ["na", "n/a", "null", "none", "?", "-"];
    let text = String::from_utf8_lossy(cell);
    let letters = text.chars().filter(|c| c.is_alphabetic()).count();
    is_number(cell)
        || is_cell_error(cell)
        || (missing.iter()).any(|mark| cell.eq_ignore_ascii_case(mark.as_bytes()))
        || text.contains(char::is_numeric) && letters <= 3 && !text.starts_with(char::is_alphabetic)
}
