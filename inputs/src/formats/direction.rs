//! What a file says of whether its edges go both ways, in a comment or in a column.

use crate::entries::{Mirror, Sparse};
use crate::error::{Problem, shown};
use crate::text::{Role, Table, Text};

/// How many lines are searched for such a comment, and how many rows for such a column.
const TOP_LINES: usize = 400;

const DIRECTED: Role = Role(&["directed", "isdirected"]);
const UNDIRECTED: Role = Role(&["undirected", "isundirected"]);

/// What the comments at the top of a file say.
pub(super) struct Claims {
    /// The first line that calls the graph undirected.
    undirected: Option<u64>,
    directed: bool,
}

impl Claims {
    pub fn read(text: &Text, is_comment: fn(&[u8]) -> bool) -> Self {
        let mut claims = Self { undirected: None, directed: false };
        for line in text.head().take(TOP_LINES).filter(|line| is_comment(line.text)) {
            let lower = line.text.to_ascii_lowercase();
            let words: Vec<_> =
                lower.split(|byte| !byte.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
            for (at, &word) in words.iter().enumerate() {
                let says_undirected = match word {
                    b"undirected" => true,
                    b"directed" => false,
                    // The KONECT collection's first line.
                    b"sym" if at == 0 && line.number == 1 => true,
                    _ => continue,
                };
                let is_denied =
                    matches!(words[..at], [.., b"not" | b"non" | b"un"] | [.., b"not", b"a" | b"an"])
                        || matches!(words[at + 1..], [b"false", ..] | [b"no" | b"0"]);
                if says_undirected != is_denied {
                    claims.undirected.get_or_insert(line.number);
                } else {
                    claims.directed = true;
                }
            }
        }
        claims
    }

    /// Adds the reverse of each edge of an undirected graph, unless the file lists those already.
    /// With `all_both_ways`, the reader has been told so too.
    pub fn apply(self, sparse: &mut Sparse, all_both_ways: bool) -> Result<(), Problem> {
        let Some(line) = self.undirected.filter(|_| !sparse.settled) else { return Ok(()) };
        if !sparse.entries.is_symmetric() {
            if self.directed && !all_both_ways {
                let fix = "delete the comment that is wrong, or pass `--undirected`";
                return Err(
                    Problem::new("the comments call the graph both directed and undirected", fix).at(line)
                );
            }
            sparse.entries.mirror(Mirror::Same)?;
        }
        sparse.settled = true;
        Ok(())
    }
}

/// A column that gives each edge's kind, such as Gephi's `Type`.
#[derive(Clone, Copy)]
pub(super) struct Column {
    pub at: usize,
    /// Whether `true` means both ways, if the heading says what `true` means.
    yes: Option<bool>,
}

impl Column {
    pub fn find(text: &Text, table: &Table, ends: [usize; 2]) -> Option<Self> {
        let headed = |role, yes| table.named(role).map(|at| Self { at, yes: Some(yes) });
        headed(DIRECTED, false).or(headed(UNDIRECTED, true)).or_else(|| {
            let mut fields = Vec::new();
            let mut rows = text.head().skip_while(|line| line.number < table.first_line).take(TOP_LINES);
            rows.find_map(|line| {
                table.row(line.text, &mut fields).ok()?.then_some(())?;
                let is_kind = |field: &[u8]| is_one_of(field, &["directed", "undirected"]);
                let at = (0..fields.len()).find(|at| !ends.contains(at) && is_kind(fields[*at]))?;
                Some(Self { at, yes: None })
            })
        })
    }

    /// Whether the edge in `row` goes both ways.
    pub fn is_two_way(self, row: &[&[u8]]) -> Result<bool, Problem> {
        let field = row[self.at];
        match self.yes {
            _ if is_one_of(field, &["undirected", "mutual"]) => Ok(true),
            _ if is_one_of(field, &["directed"]) => Ok(false),
            Some(yes) if is_one_of(field, &["true", "t", "yes", "y", "1"]) => Ok(yes),
            Some(yes) if is_one_of(field, &["false", "f", "no", "n", "0"]) => Ok(!yes),
            _ => Err(Problem::new(
                format!("{} does not say whether the edge is directed", shown(field)),
                "write `directed` or `undirected`",
            )),
        }
    }
}

fn is_one_of(field: &[u8], words: &[&str]) -> bool {
    words.iter().any(|word| field.eq_ignore_ascii_case(word.as_bytes()))
}
