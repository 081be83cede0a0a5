//! Why a demo stops.

use std::io;
use std::path::PathBuf;

use super::Strategy;
use crate::input;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a demo stops.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input could not be read or generated.
    #[error(transparent)]
    Input(#[from] input::Error),
    /// The device could not be opened, or a launch failed.
    #[error(transparent)]
    Device(#[from] dynpar::Error),
    /// The workload cannot do what was asked. The text gives the cause and the fix.
    #[error("{0}")]
    Unsupported(String),
    /// A strategy's result is not that of the independent check.
    #[error("the result of `{strategy}` fails its check: {detail}")]
    Mismatch {
        /// The strategy that ran.
        strategy: Strategy,
        /// The first difference.
        detail: String,
    },
    /// The file of `--out` could not be written.
    #[error("cannot write {}: {reason}", path.display())]
    Write {
        /// The path, as it was given.
        path: PathBuf,
        /// What the operating system said.
        reason: io::Error,
    },
    /// Standard output could not be written.
    #[error("cannot write to standard output: {0}")]
    Print(io::Error),
}
