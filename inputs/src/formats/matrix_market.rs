//! Matrix Market: a banner, a size line, and the entries as coordinates or as a dense array.

use foldhash::HashSet;

use super::values::{Use, Values, negative};
use super::{Declared, exact_words, index, read_declared};
use crate::entries::{Entries, Mirror, Sparse};
use crate::error::{Problem, shown};
use crate::ids::Ids;
use crate::limits;
use crate::text::number::{self, DecimalMark::Point};
use crate::text::{Line, Text, fields};

/// How far down a title may push the banner.
const BANNER_LINES: usize = 200;

const BANNER_FIX: &str = "start the file with `%%MatrixMarket matrix coordinate|array \
    real|integer|pattern general|symmetric|skew-symmetric`, or pass `--format edge-list`";

struct Header {
    dense: bool,
    pattern: bool,
    /// How the stored triangle gives the other, unless the matrix is general.
    mirror: Option<Mirror>,
    rows: u32,
    columns: u32,
    stored: Declared,
}

/// The banner, from the word after `%%MatrixMarket` on.
pub(super) fn banner(text: &Text) -> Option<Line<'_>> {
    const MARK: &[u8] = b"matrixmarket";
    text.head().take(BANNER_LINES).find_map(|line| {
        let start = (line.text.iter()).position(|&b| b != b'%' && !fields::is_filler(b))?;
        let (lead, rest) = line.text.split_at(start);
        let (mark, text) = rest.split_at_checked(MARK.len())?;
        let names_object = fields::words(text)
            .next()
            .is_some_and(|object| object.eq_ignore_ascii_case(b"matrix") || lead.ends_with(b"%%"));
        (mark.eq_ignore_ascii_case(MARK) && lead.contains(&b'%') && names_object)
            .then_some(Line { text, ..line })
    })
}

pub(super) fn read(text: Text, values: Values) -> Result<Sparse, Problem> {
    let header = Header::read(&text, values)?;
    let mut entries = if header.dense {
        header.read_array(text, values)?
    } else {
        header.read_coordinates(text, values)?
    };
    if let Some(mirror) = header.mirror {
        if values.used_as == Use::Finite {
            refuse_both_triangles(&entries)?;
        }
        entries.mirror(mirror)?;
    }
    Ok(Sparse {
        rows: header.rows,
        columns: header.columns,
        entries,
        ids: Ids::Consecutive(1..u64::from(header.rows) + 1),
        settled: header.mirror.is_some(),
    })
}

impl Header {
    fn read(text: &Text, values: Values) -> Result<Self, Problem> {
        let banner =
            banner(text).ok_or_else(|| Problem::new("there is no Matrix Market banner", BANNER_FIX).at(1))?;
        let (dense, pattern, mirror) = kind(banner.text).map_err(|p| p.at(banner.number))?;
        let below = || text.head().skip(banner.number as usize);
        let mut content = below().filter(|line| fields::words(line.text).next().is_some());
        let Some(first) = content.next() else {
            let cause = "the file is truncated: no size line follows the banner";
            return Err(Problem::new(cause, "download or copy it again").at(banner.number));
        };
        // Some collections make the size line a comment. It counts only if the next line cannot be the size line.
        let size_in =
            |line: Line<'_>| Ok::<_, Problem>((sizes(line.text, dense, mirror, values)?, line.number));
        let fits =
            |size: &([u64; 3], u64), seen| seen == size.0[2] || seen < size.0[2] && !text.is_all_head();
        let stated = size_in(first).map_err(|problem| problem.at(first.number));
        let comment =
            below().take_while(|line| line.number < first.number).filter(|line| !line.text.is_empty()).last();
        let commented = comment
            .and_then(|line| size_in(Line { text: line.text.strip_prefix(b"%")?, ..line }).ok())
            .filter(|size| {
                let Ok(stated) = &stated else { return true };
                let seen = content.count() as u64;
                !fits(stated, seen) && fits(size, seen + 1)
            });
        let ([rows, columns, count], line) = commented.map_or(stated, Ok)?;
        Ok(Self {
            dense,
            pattern,
            mirror,
            rows: rows as u32,
            columns: columns as u32,
            stored: Declared { count, what: "entries", line },
        })
    }

    fn read_coordinates(&self, text: Text, values: Values) -> Result<Entries, Problem> {
        let (width, form) = match self.pattern {
            true => (2, "row column"),
            false => (3, "row column value"),
        };
        read_declared(text, self.stored, |line, entries| {
            let mut words = [&[][..]; 3];
            if !exact_words(line, &mut words[..width], form)? {
                return Ok(());
            }
            let row = index(words[0], self.rows, "row")?;
            let column = index(words[1], self.columns, "column")?;
            let value = match self.pattern {
                true => None,
                false => values.parse(words[2], Point)?,
            };
            if let Some(value) = value {
                self.check_skew(value, row == column, values)?;
            }
            entries.push(row, column, value);
            Ok(())
        })
    }

    /// Reads the values column by column, and keeps those that are not zero.
    fn read_array(&self, text: Text, values: Values) -> Result<Entries, Problem> {
        let top_of = |column: u32| match self.mirror {
            None => 0,
            Some(Mirror::Same) => column,
            Some(Mirror::Negated) => column + 1,
        };
        let positions = (0..self.columns)
            .flat_map(|column| (top_of(column)..self.rows).map(move |row| (row, column)))
            .take(self.stored.count as usize);
        // Even where the values are not wanted, they tell which edges there are.
        let checked = if values.are_kept() { values } else { Values { used_as: Use::Finite, ..values } };
        let mut state = (Entries::default(), positions, 0);
        let last_line = text.fold(
            self.stored.line + 1,
            &mut state,
            |_, lines| {
                let (mut piece, mut word) = (Vec::new(), [&[][..]]);
                lines.parse_each(|line| {
                    if exact_words(line.text, &mut word, "value")?
                        && let Some(value) = checked.parse(word[0], Point)?
                    {
                        self.check_skew(value, false, values)?;
                        piece.push(value);
                    }
                    Ok(())
                })?;
                Ok(piece)
            },
            |(entries, positions, found), piece| {
                *found += piece.len() as u64;
                for (value, (row, column)) in piece.into_iter().zip(positions) {
                    if value != 0.0 {
                        entries.push(row, column, values.are_kept().then_some(value));
                    }
                }
                Ok(())
            },
        )?;
        let (entries, _, found) = state;
        self.stored.check(found, last_line)?;
        Ok(entries)
    }

    fn check_skew(&self, value: f32, on_diagonal: bool, values: Values) -> Result<(), Problem> {
        if self.mirror != Some(Mirror::Negated) || value == 0.0 {
            Ok(())
        } else if on_diagonal {
            Err(Problem::new(
                "a skew-symmetric matrix has only zeros on its diagonal",
                "delete the entry, or correct the banner",
            ))
        } else if values.used_as == Use::Weights {
            Err(negative("in a skew-symmetric matrix, this weight's mirror image"))
        } else {
            Ok(())
        }
    }
}

/// Whether the matrix is dense, whether it is a pattern, and its symmetry.
fn kind(banner: &[u8]) -> Result<(bool, bool, Option<Mirror>), Problem> {
    let lower = banner.to_ascii_lowercase();
    let mut words = fields::words(&lower);
    let unknown = |what: &str, word: Option<&[u8]>| {
        let cause = match word {
            Some(word) => format!("the banner's {what} {} is not supported", shown(word)),
            None => format!("the banner names no {what}"),
        };
        Err(Problem::new(cause, BANNER_FIX))
    };
    match words.next() {
        Some(b"matrix") => {}
        other => return unknown("object", other),
    }
    let dense = match words.next() {
        Some(b"coordinate") => false,
        Some(b"array") => true,
        other => return unknown("format", other),
    };
    let pattern = match words.next() {
        Some(b"real" | b"double" | b"integer") => false,
        Some(b"pattern") if !dense => true,
        Some(b"complex") => {
            return Err(Problem::new(
                "complex matrices are not supported",
                "save the real part or the magnitude as a `real` matrix",
            ));
        }
        other => return unknown("field", other),
    };
    let mirror = match words.next() {
        Some(b"general") => None,
        Some(b"symmetric" | b"hermitian") => Some(Mirror::Same),
        Some(b"skew-symmetric") if !pattern => Some(Mirror::Negated),
        other => return unknown("symmetry", other),
    };
    Ok((dense, pattern, mirror))
}

/// The rows, columns and stored entries that the size line declares, if they can be held.
fn sizes(line: &[u8], dense: bool, mirror: Option<Mirror>, values: Values) -> Result<[u64; 3], Problem> {
    let numbers: Option<Vec<_>> = fields::words(line).take(4).map(number::whole).collect();
    let [rows, columns, stored] = match (numbers.as_deref(), dense) {
        (Some(&[rows, columns, stored]), false) => [rows, columns, stored],
        (Some(&[rows, columns]), true) => {
            let all = rows.saturating_mul(columns);
            let stored = match mirror {
                None => all,
                Some(Mirror::Same) => all.saturating_add(rows) / 2,
                Some(Mirror::Negated) => all.saturating_sub(rows) / 2,
            };
            [rows, columns, stored]
        }
        _ => {
            return Err(Problem::new(
                format!("{} is not a size line", shown(line)),
                "write `rows columns entries`, or `rows columns` for an array, \
                 in whole numbers below 2^32",
            ));
        }
    };
    limits::check_sparse(rows.max(columns), stored, values.are_kept())?;
    if rows != columns && (mirror.is_some() || values.used_as != Use::Finite) {
        return Err(Problem::new(
            format!("the matrix is {rows} by {columns}"),
            "only a square matrix can be symmetric or be read as a graph",
        ));
    }
    Ok([rows, columns, stored])
}

/// Either triangle may hold an entry of a symmetric matrix. If both do, it would count twice.
fn refuse_both_triangles(entries: &Entries) -> Result<(), Problem> {
    let mut lower = entries.positions().filter(|(row, column)| row > column);
    let Some(first) = lower.next() else {
        return Ok(());
    };
    let upper: HashSet<_> = entries.positions().filter(|(r, c)| r < c).collect();
    let mut lower = [first].into_iter().chain(lower);
    match lower.find(|&(row, column)| upper.contains(&(column, row))) {
        None => Ok(()),
        Some((row, column)) => {
            let (i, j) = (row + 1, column + 1);
            Err(Problem::new(
                format!("the matrix is declared symmetric, but stores both ({i}, {j}) and ({j}, {i})"),
                "keep one triangle, or write `general` in the banner",
            ))
        }
    }
}
