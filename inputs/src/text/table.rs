//! Works out the layout of a table from its first rows: edge lists, keys and points are tables.

use std::cmp::Reverse;

use super::blocks::{Line, Text};
use super::fields::{Separator, is_void};
use super::header::{Role, Row, Shape, head_row_names};
use super::number::{self, DecimalMark, is_number};
use crate::error::{Problem, shown};

/// How many rows the layout is learned from.
const SAMPLE_ROWS: usize = 400;

/// How much of a line is looked at to choose the separator.
const SAMPLE_LINE_BYTES: usize = 4096;

/// The candidates, in order of preference.
const SEPARATORS: [Separator; 5] = [
    Separator::Byte(b'\t'),
    Separator::Byte(b';'),
    Separator::Byte(b','),
    Separator::Byte(b'|'),
    Separator::Blanks,
];

/// Headings of a column that only counts the rows.
const INDEX_HEADINGS: [&str; 5] = ["", "id", "index", "row", "unnamed0"];

/// What spreadsheets call a row that adds up others.
const TOTAL_LABELS: [&str; 5] = ["total", "totals", "subtotal", "grand total", "sum"];

/// The layout of a table.
pub struct Table {
    pub separator: Separator,
    pub mark: DecimalMark,
    /// The number of the first line of data.
    pub first_line: u64,
    /// The usual number of fields in a row.
    pub width: usize,
    /// Which columns hold numbers, for the most part.
    pub numeric: Vec<bool>,
    /// Which columns hold no number and no digit, and so cannot be numbers that are badly written.
    pub wordy: Vec<bool>,
    /// Whether the sample has one row of data at most.
    pub single_row: bool,
    /// Which columns hold anything.
    filled: Vec<bool>,
    /// How many fields a row has without the empty ones that end every row.
    least_width: usize,
    /// The header's names; empty if there is none.
    names: Vec<String>,
    header_text: Vec<u8>,
}

impl Table {
    /// Learns the layout of a table that has a column for each of `roles`.
    ///
    /// With `any_names`, a first row of words above rows of numbers is data too.
    pub fn sniff(text: &Text, roles: &[Role], any_names: bool) -> Result<Self, Problem> {
        let content = text.head().filter(|line| !is_void(line.text));
        let lines: Vec<_> = content.take(SAMPLE_ROWS).collect();
        if lines.is_empty() && !text.is_all_head() {
            return Err(Problem::new("the first 4 MiB hold only comments and blank lines", "remove them"));
        }
        let separator = choose_separator(&lines, roles.len());
        let mut rows = split_rows(&lines, separator);
        head_row_names(&mut rows, roles.len());
        // Titles and headers are in the upper half, if anywhere.
        let has_no_title = matches!(&rows[..], [first, _] if first.is_all_numbers());
        let lower_half = &rows[if has_no_title { 0 } else { rows.len() / 2 }..];
        let (width, _) = usual_width(lower_half);
        let numeric = per_column(lower_half, width, |cells| {
            let numbers = cells.iter().filter(|cell| is_number(cell)).count();
            numbers > 0 && 2 * numbers >= cells.len()
        });
        let shape = Shape { rows: &rows, width, numeric: if any_names { &[] } else { &numeric } };
        let (header, data) = shape.header_and_data(roles);
        let (header, data) = (header.map(|at| &rows[at]), &rows[data..]);
        let filled = per_column(data, width, |cells| !cells.is_empty());
        let table = Self {
            separator,
            mark: decimal_mark(data, separator),
            first_line: data.first().map_or(u64::MAX, |row| row.line),
            width,
            numeric,
            wordy: per_column(data, width, |cells| {
                !cells.iter().any(|cell| is_number(cell) || cell.iter().any(u8::is_ascii_digit))
            }),
            single_row: data.len() <= 1,
            least_width: filled.iter().rposition(|&f| f).map_or(width, |at| at + 1),
            filled,
            names: header.map(Row::column_names).unwrap_or_default(),
            header_text: header.map(|row| row.text.to_vec()).unwrap_or_default(),
        };
        match header {
            Some(header) if !data.is_empty() && !table.fits(&header.fields) => {
                let (names, width) = (header.fields.len(), table.least_width);
                let cause = format!("the header has {names} fields and the rows have {width}");
                let fix = "give each column one name, and write numbers with a decimal point";
                Err(Problem::new(cause, fix).at(header.line))
            }
            _ => Ok(table),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.first_line == u64::MAX
    }

    pub fn has_header(&self) -> bool {
        !self.names.is_empty()
    }

    /// The column that the header gives to `role`.
    pub fn named(&self, role: Role) -> Option<usize> {
        role.column(&self.names).filter(|&at| at < self.width)
    }

    /// The columns of two roles, such as `stop_lon` and `stop_lat`, if one pair of headings differs only in those names.
    pub fn named_pair(&self, roles: [Role; 2]) -> Option<[usize; 2]> {
        roles[0].paired_columns(roles[1], &self.names).filter(|pair| pair.iter().all(|&at| at < self.width))
    }

    /// The columns that hold data: not the empty ones, nor a row number beside `needed` others.
    pub fn data_columns(&self, needed: usize) -> Vec<usize> {
        let filled = || (0..self.width).filter(|&at| self.filled[at]);
        let is_index = |at: usize| {
            let name = self.names.get(at);
            name.is_some_and(|name| INDEX_HEADINGS.contains(&name.as_str()))
        };
        let columns: Vec<_> = filled().filter(|&at| !is_index(at)).collect();
        if columns.len() >= needed { columns } else { filled().collect() }
    }

    /// Splits a line of any width into `fields`. Returns false if it holds no data.
    pub fn split<'a>(&self, line: &'a [u8], fields: &mut Vec<&'a [u8]>) -> Result<bool, Problem> {
        // Files that were joined repeat their header.
        if is_void(line) || line == self.header_text {
            return Ok(false);
        }
        self.separator.split(line, fields).map(|()| true)
    }

    /// As [`Self::split`], but the line must be as wide as the table.
    pub fn row<'a>(&self, line: &'a [u8], fields: &mut Vec<&'a [u8]>) -> Result<bool, Problem> {
        if !self.split(line, fields)? {
            return Ok(false);
        }
        if !self.fits(fields) {
            let (line, found, usual) = (shown(line), fields.len(), self.least_width);
            let s = if found == 1 { "" } else { "s" };
            let fix = if found > usual && self.separator == Separator::Byte(b',') {
                "write numbers with a decimal point and no thousands separator, and quote text that has a comma"
            } else {
                "check that the file is complete, and correct the line or make it a comment with `#`"
            };
            return Err(Problem::new(
                format!("{line} has {found} field{s} where other lines have {usual}"),
                fix,
            ));
        }
        fields.resize(self.width, b"");
        Ok(true)
    }

    /// As [`Self::row`], for a table of values, where a spreadsheet's sum would pass for one more.
    pub fn value_row<'a>(&self, line: &'a [u8], fields: &mut Vec<&'a [u8]>) -> Result<bool, Problem> {
        let is_row = self.row(line, fields)?;
        let is_total = |label: &[u8]| {
            let label = label.strip_suffix(b":").unwrap_or(label);
            TOTAL_LABELS.iter().any(|total| label.eq_ignore_ascii_case(total.as_bytes()))
        };
        if is_row && fields.iter().any(|field| is_total(field)) {
            let cause = format!("{} could be data or the sum of other rows", shown(line));
            return Err(Problem::new(cause, "delete the line, or give it another label"));
        }
        Ok(is_row)
    }

    fn fits(&self, fields: &[&[u8]]) -> bool {
        fields.len() >= self.least_width && fields.iter().skip(self.width).all(|f| f.is_empty())
    }
}

/// The separator that makes the most rows of numbers or, failing that, of one width.
fn choose_separator(lines: &[Line<'_>], columns: usize) -> Separator {
    let starts = lines.iter().map(|line| {
        let text = line.text.get(..SAMPLE_LINE_BYTES).unwrap_or(line.text);
        let cut_short = text.len() < line.text.len();
        let last_digit = text.iter().rposition(u8::is_ascii_digit);
        let end = last_digit.filter(|_| cut_short).map(|at| at + 1);
        Line { number: line.number, text: &text[..end.unwrap_or(text.len())] }
    });
    let lines: Vec<_> = starts.collect();
    let merit = |separator: Separator| {
        let mut rows = split_rows(&lines, separator);
        // A lone `1,5` is left for the comma to claim.
        rows.retain(|row| row.fields.len() >= 2 || columns == 1 && !row.text.contains(&b','));
        let of_numbers = rows.iter().filter(|row| row.is_all_numbers()).count();
        let mostly_numbers = of_numbers > 0 && 2 * of_numbers >= lines.len().min(2 * rows.len());
        // Among numbers, people mix tabs with spaces; but only a tab parts `x (km)` from `y (km)`.
        let has_text = lines.iter().any(|line| {
            line.text.contains(&b'\t')
                && line.text.iter().any(|b| b.is_ascii_alphabetic() && !b"eEdD".contains(b))
        });
        let lenient = mostly_numbers && separator == Separator::Blanks && !has_text;
        rows.retain(|row| row.fields.len() >= 2);
        let (_, of_one_width) = usual_width(&rows);
        (if mostly_numbers { of_numbers } else { 0 }, lenient, of_one_width)
    };
    let best = SEPARATORS.into_iter().min_by_key(|&s| Reverse(merit(s)));
    best.unwrap_or(Separator::Blanks)
}

fn split_rows<'a>(lines: &[Line<'a>], separator: Separator) -> Vec<Row<'a>> {
    let split = |line: &Line<'a>| {
        let mut fields = Vec::new();
        if separator.split(line.text, &mut fields).is_err() {
            // The reader reports this, if the line turns out to be data.
            fields.push(line.text);
        }
        Row { line: line.number, text: line.text, fields }
    };
    lines.iter().map(split).collect()
}

/// The commonest number of fields, the larger in a tie, and how many rows have it.
fn usual_width(rows: &[Row<'_>]) -> (usize, usize) {
    let mut widths: Vec<_> = rows.iter().map(|row| row.fields.len()).collect();
    widths.sort_unstable();
    let longest_run = widths.chunk_by(|a, b| a == b).max_by_key(|run| run.len());
    longest_run.map_or((0, 0), |run| (run[0], run.len()))
}

/// Applies `test` to the filled cells of each column, in the rows that have `width` fields.
fn per_column(rows: &[Row<'_>], width: usize, test: impl Fn(&[&[u8]]) -> bool) -> Vec<bool> {
    let mut cells = Vec::new();
    let judge = |column: usize| {
        let usual = rows.iter().filter(|row| row.fields.len() == width);
        cells.clear();
        cells.extend(usual.map(|row| row.fields[column]).filter(|c| !c.is_empty()));
        test(&cells)
    };
    (0..width).map(judge).collect()
}

/// A comma marks decimals only if some number shows that it cannot mark thousands.
fn decimal_mark(rows: &[Row<'_>], separator: Separator) -> DecimalMark {
    let proves_it = |field: &[u8]| field.contains(&b',') && is_number(field) && !number::is_grouped(field);
    // Alone on its line and without quotes, `1,5` may as well be two numbers.
    let is_clear = |row: &&Row<'_>| {
        row.fields.len() > 1 || separator == Separator::Byte(b',') || row.text.contains(&b'"')
    };
    let mut fields = rows.iter().filter(is_clear).flat_map(|row| &row.fields);
    if fields.any(|field| proves_it(field)) { DecimalMark::Comma } else { DecimalMark::Point }
}
