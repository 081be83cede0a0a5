//! The names of a kernel: the one in reports, and its entry's symbol.

use std::path::Path;

/// Where a kernel is written. It holds nothing that differs between the host's build and the
/// GPU's, such as the file's whole path, since both must arrive at the same symbol.
pub struct Origin {
    crate_name: String,
    /// The name of the file's module. A crate's root has none.
    module: Option<String>,
    line: usize,
}

impl Origin {
    pub fn new(crate_name: String, file: &str, line: usize) -> Self {
        let file = Path::new(file);
        let module = match file.file_stem().and_then(|stem| stem.to_str()) {
            Some("lib" | "main") => None,
            Some("mod") => file.parent().and_then(Path::file_name),
            _ => file.file_stem(),
        };
        Self { crate_name, module: module.map(|module| module.to_string_lossy().into_owned()), line }
    }

    /// `module::name`, for people.
    pub fn path(&self, name: &str) -> String {
        match &self.module {
            Some(module) => format!("{module}::{name}"),
            None => name.to_owned(),
        }
    }

    /// The same, fit for a comment in PTX: ASCII, with no spaces or braces.
    pub fn ascii_path(&self, name: &str) -> String {
        let path = self.path(name);
        path.split("::").map(ascii).collect::<Vec<_>>().join("::")
    }

    /// A PTX identifier for the entry. `tokens` tell apart the kernels that share a line.
    pub fn symbol(&self, name: &str, tokens: &str) -> String {
        let path = self.path(name);
        let identity = format!("{}/{path}/{}/{tokens}", self.crate_name, self.line);
        // Compilers differ in how they space the tokens that they print.
        let hash = fnv1a(identity.bytes().filter(|byte| !byte.is_ascii_whitespace()));
        let stem = ascii(&path.replace("::", "_"));
        let starts_well = stem.starts_with(|first: char| first.is_ascii_alphabetic());
        format!("{}{stem}_{hash:016x}", if starts_well { "" } else { "k" })
    }
}

fn ascii(text: &str) -> String {
    text.replace(|character: char| !character.is_ascii_alphanumeric(), "_")
}

fn fnv1a(bytes: impl Iterator<Item = u8>) -> u64 {
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(file: &str, line: usize) -> Origin {
        Origin::new("demo".to_owned(), file, line)
    }

    #[test]
    fn the_path_names_the_module() {
        assert_eq!(at("src/spmv.rs", 1).path("row"), "spmv::row");
        assert_eq!(at("src/spmv/mod.rs", 1).path("row"), "spmv::row");
        assert_eq!(at("src/lib.rs", 1).path("row"), "row");
        assert_eq!(at("src/main.rs", 1).path("row"), "row");
        assert_eq!(at("", 1).path("row"), "row");
    }

    #[test]
    fn two_builds_agree_on_a_symbol() {
        assert_eq!(
            at("kernels/src/spmv.rs", 7).symbol("row", "fn row(a: u32)"),
            at("/elsewhere/src/spmv.rs", 7).symbol("row", "fn row (a : u32)"),
        );
    }

    #[test]
    fn equal_names_get_different_symbols() {
        let symbol = at("a.rs", 7).symbol("row", "<f32>");
        assert_ne!(symbol, at("a.rs", 8).symbol("row", "<f32>"));
        assert_ne!(symbol, at("a.rs", 7).symbol("row", "<f64>"));
        let other_crate = Origin::new("other".to_owned(), "a.rs", 7);
        assert_ne!(symbol, other_crate.symbol("row", "<f32>"));
    }

    #[test]
    fn odd_names_stay_valid_ptx() {
        let origin = at("3d {x}.rs", 1);
        assert!(origin.symbol("größe", "").starts_with("k3d__x__gr__e_"));
        assert_eq!(origin.ascii_path("größe"), "3d__x_::gr__e");
    }
}
