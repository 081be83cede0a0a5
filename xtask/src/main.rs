//! Sets up, runs, tests and packs the workspace.

fn main() {}
