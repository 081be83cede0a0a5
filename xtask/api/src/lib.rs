//! Finds what a set of libraries has removed from its public API, or changed in it.
//!
//! The crate `public-api` prints signatures, but sees one crate at a time and names a type by where it
//! is defined. So re-exports are followed here first, and each item is named by a public path that it
//! had in the release. An item may then move anywhere, as long as its old paths lead to it.

mod exports;
mod signatures;

use std::path::Path;

use anyhow::Result;

use exports::Libraries;

/// How the current API differs from a released one.
pub struct Comparison {
    /// The number of paths and signatures in the release.
    pub checked: usize,
    /// A line for each of them that no longer holds.
    pub broken: Vec<String>,
}

/// Compares two folders, each with a file of rustdoc's JSON for each library.
pub fn compare(released: &Path, current: &Path) -> Result<Comparison> {
    let (old, new) = (Libraries::read(released)?, Libraries::read(current)?);
    let (old_exports, new_exports) = (old.exports(), new.exports());
    let (old_names, mut new_names) = (old.names(&old_exports), new.names(&new_exports));
    for (export, definition) in &old_exports {
        if let Some(now) = new_exports.get(export).filter(|_| old_names[definition] == export.path) {
            new_names.insert(now.clone(), export.path.clone());
        }
    }

    let mut broken = Vec::new();
    for (export, definition) in &old_exports {
        let (path, name) = (&export.path, &old_names[definition]);
        match new_exports.get(export) {
            None => broken.push(format!("removed: {path}")),
            Some(now) if new_names[now] != *name => {
                broken.push(format!("changed: {path} is no longer {name}"))
            }
            Some(_) => {}
        }
    }
    let (before, after) = (signatures::list(&old, &old_names)?, signatures::list(&new, &new_names)?);
    let lines = |word| include_str!("../widened.txt").lines().filter_map(move |line| line.strip_prefix(word));
    let is_widened =
        |old: &str| lines("was ").zip(lines("now ")).any(|(was, now)| was == old && after.contains(now));
    let lost = before.difference(&after).filter(|line| !is_widened(line));
    broken.extend(lost.map(|line| format!("removed or changed: {line}")));
    Ok(Comparison { checked: old_exports.len() + before.len(), broken })
}
