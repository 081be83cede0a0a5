//! The inputs of dynpar's demos: readers and seeded generators of graphs, matrices, keys and points.
//!
//! Every reader takes a path, or `-` for standard input, and works out compression, encoding and
//! layout from the content. What is broken or ambiguous is an [`Error`] that names the file, the
//! line, the cause and the fix. `docs/inputs.md` lists what is tolerated and what is refused.
//!
//! ```
//! use dynpar_inputs::{GraphOptions, GraphSpec};
//!
//! let graph = "star:3".parse::<GraphSpec>()?.graph(1, GraphOptions::default())?;
//! assert_eq!(graph.default_source(), Some(0));
//! assert_eq!(graph.neighbours(0), [1, 2, 3]);
//! # Ok::<(), dynpar_inputs::Error>(())
//! ```

mod entries;
mod error;
mod formats;
mod generate;
mod graph;
mod ids;
mod keys;
mod limits;
mod matrix;
mod numbering;
mod points;
mod text;

pub use error::Error;
pub use formats::Format;
pub use generate::{GraphSpec, KeySpec, PointSpec, generate_curves};
pub use graph::{Graph, GraphOptions, read_graph};
pub use keys::{Keys, read_keys};
pub use limits::{EXACT_IN_F32, MAX_ENTRIES, MAX_VERTICES, TooLarge, check_list};
pub use matrix::{Csr, read_matrix};
pub use points::read_points;
