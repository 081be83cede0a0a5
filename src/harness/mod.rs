//! What the demos share: their flags, how a [`Workload`] is timed and checked, and what is printed.

mod demo;
mod error;
mod graph_input;
mod limits;
mod measure;
mod options;
mod out_file;
mod picture;
mod progress;
mod report;
mod strategy;
mod workload;

pub use demo::{Demo, main, print};
pub use error::{Error, Result};
pub use graph_input::{GraphInput, SearchInput};
pub use limits::{dynamic_limits, naive_limits};
pub use measure::{Run, time, verify};
pub use options::{BackendChoice, Options};
pub use picture::write_png;
pub use strategy::Strategy;
pub(crate) use strategy::warp_for_each;
pub use workload::{Results, Tally, Workload, expect_equal};
