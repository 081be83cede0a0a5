//! The ways to run a workload.

use std::fmt;

use dynpar::Grid;

use super::{Error, Result};

/// A way to spread a workload over the GPU. All share one inner loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// A thread for each item and no device launch. The host loops over levels.
    Flat,
    /// The same with a warp for each item.
    FlatWarp,
    /// The textbook way: a child grid for each large item.
    Naive,
    /// dynpar's scheduler.
    Dynamic,
}

impl Strategy {
    /// Every strategy, as the graph workloads have.
    pub const ALL: &[Self] = &[Self::Flat, Self::FlatWarp, Self::Naive, Self::Dynamic];

    /// All but [`FlatWarp`](Self::FlatWarp).
    pub const WITHOUT_WARP: &[Self] = &[Self::Flat, Self::Naive, Self::Dynamic];

    /// What `--strategy` calls it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Flat => "flat",
            Self::FlatWarp => "flat-warp",
            Self::Naive => "naive",
            Self::Dynamic => "dynamic",
        }
    }

    /// The strategies among `offered` that `names` ask for: in the order asked, and each once.
    pub(super) fn select(names: &[String], offered: &[Self]) -> Result<Vec<Self>> {
        let mut selected = Vec::new();
        for name in names {
            let name = name.trim().to_lowercase();
            let is_named = |strategy: &Self| name == "all" || name == strategy.name();
            if !offered.iter().any(is_named) {
                return Err(unknown(&name, offered));
            }
            for strategy in offered.iter().copied().filter(is_named) {
                if !selected.contains(&strategy) {
                    selected.push(strategy);
                }
            }
        }
        Ok(selected)
    }
}

/// The grid of [`Strategy::FlatWarp`]: blocks as large as those of [`Grid::for_len`].
pub(crate) fn warp_for_each(items: u32) -> Grid {
    const WARPS: u32 = 8;
    Grid::new(items.div_ceil(WARPS), 32 * WARPS)
}

pub(super) fn unknown(name: &str, offered: &[Strategy]) -> Error {
    let offered: Vec<_> = offered.iter().map(|strategy| strategy.name()).collect();
    Error::Unsupported(format!("this demo has no strategy `{name}`; choose {} or all", offered.join(", ")))
}

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
