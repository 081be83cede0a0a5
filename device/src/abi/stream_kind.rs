//! The kinds of stream, as reports and traces name them.

use core::fmt;

/// The kind of stream that a grid was launched into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StreamKind {
    /// [`FireAndForget`](crate::FireAndForget).
    FireAndForget,
    /// [`Tail`](crate::Tail).
    Tail,
    /// [`BlockStream`](crate::BlockStream).
    Block,
    /// A [`Stream`](crate::Stream).
    Named,
    /// One of the host's.
    Host,
}

impl StreamKind {
    #[doc(hidden)]
    pub fn from_code(code: u32) -> Self {
        let kinds = [Self::FireAndForget, Self::Tail, Self::Block, Self::Named];
        kinds.into_iter().find(|&kind| kind as u32 == code).unwrap_or(Self::Host)
    }
}

impl fmt::Display for StreamKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::FireAndForget => "fire-and-forget",
            Self::Tail => "tail",
            Self::Block => "block",
            Self::Named => "named",
            Self::Host => "host",
        })
    }
}
