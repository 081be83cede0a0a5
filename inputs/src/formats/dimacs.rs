//! DIMACS: `p sp` with weighted arcs `a`, and `p edge` with undirected edges `e`.

use super::{Declared, Values, exact_words, index, read_declared};
use crate::entries::{Mirror, Sparse};
use crate::error::{Problem, shown};
use crate::ids::Ids;
use crate::limits;
use crate::text::number::{self, DecimalMark::Point};
use crate::text::{Line, Text, fields};

/// How many lines of title, other than comments, may precede the problem line.
const TITLE_LINES: usize = 20;

/// The problem line, and whether its graph is undirected.
pub(super) fn problem_line(text: &Text) -> Option<(Line<'_>, bool)> {
    let content = text.head().filter(|line| !is_remark(line.text));
    content.take(TITLE_LINES).find_map(|line| {
        let words = fields::words(line.text).take(3);
        let words: Vec<_> = words.map(<[u8]>::to_ascii_lowercase).collect();
        match &words[..] {
            [p, kind, count] if p == b"p" && number::is_number(count) => match &kind[..] {
                b"sp" => Some((line, false)),
                b"edge" | b"edges" | b"col" => Some((line, true)),
                _ => None,
            },
            _ => None,
        }
    })
}

pub(super) fn is_remark(line: &[u8]) -> bool {
    matches!(fields::words(line).next(), None | Some([b'c' | b'C', ..]))
}

/// In clique and colouring files, `n` gives a vertex's weight, `v` its place, and `d` and `x` what made the graph.
fn is_descriptor(line: &[u8]) -> bool {
    matches!(fields::words(line).next(), Some([letter]) if b"nvdx".contains(&letter.to_ascii_lowercase()))
}

pub(super) fn read(text: Text, values: Values) -> Result<Sparse, Problem> {
    const FIX: &str = "put `p sp VERTICES ARCS` above the arcs, in whole numbers below 2^32";
    let (problem, undirected) =
        problem_line(&text).ok_or_else(|| Problem::new("there is no DIMACS problem line", FIX).at(1))?;
    let counts = fields::words(problem.text).skip(2).take(3);
    let counts: Option<Vec<_>> = counts.map(number::whole).collect();
    let Some(&[vertices, count]) = counts.as_deref() else {
        let cause = format!("{} is not a problem line", shown(problem.text));
        return Err(Problem::new(cause, FIX).at(problem.number));
    };
    limits::check_sparse(vertices, count, values.are_kept())
        .map_err(|limit| Problem::from(limit).at(problem.number))?;
    let (letter, width, form, what) = match undirected {
        true => (b"e", 3, "e vertex vertex", "edges"),
        false => (b"a", 4, "a source target weight", "arcs"),
    };
    let line = problem.number;
    let mut entries = read_declared(text, Declared { count, what, line }, |line, entries| {
        if is_remark(line) || undirected && is_descriptor(line) {
            return Ok(());
        }
        let mut words = [&[][..]; 4];
        exact_words(line, &mut words[..width], form)?;
        if !words[0].eq_ignore_ascii_case(letter) {
            return Err(Problem::new(
                format!("expected `{form}` and found {}", shown(line)),
                "correct the line, or make it a comment with `c`",
            ));
        }
        let source = index(words[1], vertices as u32, "vertex")?;
        let target = index(words[2], vertices as u32, "vertex")?;
        let weight = match undirected {
            true => None,
            false => values.parse(words[3], Point)?,
        };
        entries.push(source, target, weight);
        Ok(())
    })?;
    if undirected {
        entries.mirror(Mirror::Same)?;
    }
    Ok(Sparse {
        rows: vertices as u32,
        columns: vertices as u32,
        entries,
        ids: Ids::Consecutive(1..vertices + 1),
        settled: undirected,
    })
}
