//! Which of the workspace's targets can run away from the source tree.

use std::path::PathBuf;

use clap::ValueEnum;
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Kind {
    Demos,
    Tests,
    Benches,
}

#[derive(Debug)]
pub struct Target {
    pub package: String,
    pub name: String,
    pub kind: Kind,
    /// Whether it is a library, whose unit tests are what runs.
    pub is_library: bool,
    source: String,
}

impl Target {
    /// Every target but those that `[package.metadata.pack] skip` names and those that need the compiler.
    pub fn all(metadata: &Value) -> Vec<Self> {
        let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
        let mut targets = Vec::new();
        for package in list(&metadata["packages"]) {
            let skip = &package["metadata"]["pack"]["skip"];
            let found =
                list(&package["targets"]).into_iter().filter_map(|target| Self::new(&package, &target));
            targets.extend(found.filter(|target| {
                let is_listed = list(skip).iter().any(|name| *name == *target.name);
                *skip != true && !is_listed && !target.name.contains("compile_fail")
            }));
        }
        targets
    }

    fn new(package: &Value, target: &Value) -> Option<Self> {
        let cargo_kind = target["kind"][0].as_str()?;
        let kind = match cargo_kind {
            "bin" => Kind::Demos,
            "test" => Kind::Tests,
            "lib" if target["test"] == true => Kind::Tests,
            "bench" => Kind::Benches,
            _ => return None,
        };
        Some(Self {
            package: package["name"].as_str()?.to_owned(),
            name: target["name"].as_str()?.to_owned(),
            kind,
            is_library: cargo_kind == "lib",
            source: target["src_path"].as_str()?.to_owned(),
        })
    }

    /// The argument that makes cargo build it.
    pub fn selector(&self) -> String {
        match self.kind {
            Kind::Tests if self.is_library => "--lib".to_owned(),
            Kind::Tests => format!("--test={}", self.name),
            Kind::Demos => format!("--bin={}", self.name),
            Kind::Benches => format!("--bench={}", self.name),
        }
    }

    /// Its executable among cargo's messages.
    pub fn executable<'a>(&self, messages: &'a [Value]) -> Option<&'a str> {
        let mut own = messages.iter().filter(|message| message["target"]["src_path"] == *self.source);
        own.find_map(|message| message["executable"].as_str())
    }

    /// Its path in the pack. Tests of different packages may share a name.
    pub fn packed_path(&self) -> PathBuf {
        let Self { package, name, .. } = self;
        let path = match self.kind {
            Kind::Demos => format!("bin/{name}"),
            Kind::Tests if self.is_library => format!("tests/{package}"),
            // No package's name has a dot, so these cannot collide with a library's.
            Kind::Tests => format!("tests/{package}.{name}"),
            Kind::Benches => format!("benches/{name}"),
        };
        (path + std::env::consts::EXE_SUFFIX).into()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_needs_the_source_tree_is_left_out() {
        let target = |kind, name| json!({"kind": [kind], "name": name, "src_path": name, "test": true});
        let metadata = json!({"packages": [
            {"name": "tool", "metadata": {"pack": {"skip": true}}, "targets": [target("bin", "tool")]},
            {"name": "macros", "targets": [target("proc-macro", "macros")]},
            {"name": "demos", "metadata": {"pack": {"skip": ["readme"]}}, "targets": [
                target("lib", "demos"), target("bin", "spmv"), target("bench", "spmv"), target("test", "launch"),
                target("test", "readme"), target("test", "compile_fail"), target("custom-build", "build"),
            ]},
        ]});
        let paths: Vec<_> = Target::all(&metadata).iter().map(Target::packed_path).collect();
        let expected = ["tests/demos", "bin/spmv", "benches/spmv", "tests/demos.launch"];
        assert_eq!(paths, expected.map(|path| PathBuf::from(path.to_owned() + std::env::consts::EXE_SUFFIX)));
    }
}
