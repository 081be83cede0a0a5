//! The values of a matrix, or the weights of a graph.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::error::{Problem, shown};
use crate::limits::EXACT_IN_F32;
use crate::text::number::{self, DecimalMark};

/// What becomes of a file's values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Use {
    /// A graph is read, and they are skipped.
    Ignored,
    /// A graph is read, and they are its weights.
    Weights,
    /// A matrix is read.
    Finite,
}

/// Parses them.
#[derive(Clone, Copy)]
pub(super) struct Values<'a> {
    pub used_as: Use,
    /// Counts the whole numbers that an `f32` does not hold.
    pub rounded: &'a AtomicU64,
}

impl Values<'_> {
    pub fn are_kept(self) -> bool {
        self.used_as != Use::Ignored
    }

    #[inline]
    pub fn parse(self, field: &[u8], mark: DecimalMark) -> Result<Option<f32>, Problem> {
        let value = match self.used_as {
            Use::Ignored => return Ok(None),
            Use::Finite => number::finite(field, mark, "value")?,
            Use::Weights => number::finite(field, mark, "weight")?,
        };
        if self.used_as == Use::Weights && value < 0.0 {
            return Err(negative(&format!("the weight {}", shown(field))));
        }
        if value.abs() >= EXACT_IN_F32 && number::integer(field).is_some_and(|whole| whole != value as i128) {
            self.rounded.fetch_add(1, Ordering::Relaxed);
        }
        Ok(Some(value))
    }
}

pub(super) fn negative(what: &str) -> Problem {
    Problem::new(format!("{what} is negative"), "shortest paths need weights of zero or more")
}
